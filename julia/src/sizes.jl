# Sizes that each call of a compiled function may choose. C holds one as an Int with a tag: a raw size.

"""
    Size <: Integer

A [`variable`](@ref), or a sum or product of variables and integers. Inside a compiled function it goes in shapes,
indices and ranges, and acts as a number in arithmetic.
"""
abstract type Size <: Integer end

mutable struct Variable <: Size
    const name::String
    const min::Int
    const max::Int
end

"a * b + c"
struct Formula <: Size
    a::Integer
    b::Integer
    c::Integer
end

"A size that C gave."
struct TracedSize <: Size
    raw::Int
    text::String
    name::String
    tracing::Union{Tracing,Nothing}
end

"The raw size of each variable that the running function has."
const BINDINGS = ScopedValue{IdDict{Variable,Int}}(IdDict{Variable,Int}())

"""
    variable(name, bounds::UnitRange)

A size that may be anything within `bounds` at each call of a compiled function, with no new trace. See
[`compile`](@ref).
"""
function variable(name::Union{Symbol,AbstractString}, bounds::AbstractUnitRange{<:Integer})::Variable
    @named :variable begin
        report, made = Report(), Variable(c_string("name", name), raw(first(bounds)), raw(last(bounds)))
        check(report, C.mf_variable_check(made.name, made.min, made.max, report))
        made
    end
end

is_symbolic(size::Int)::Bool = C.mf_size_is_symbolic(size)

variables(n::Variable)::Vector{Variable} = Variable[n]
variables(n::Formula)::Vector{Variable} = vcat(variables(n.a), variables(n.b), variables(n.c))
variables(::Integer)::Vector{Variable} = Variable[]

function refuse_size(name::String, text::String)
    fail(:SYMBOLIC_SHAPE, "$text depends on the variable $name, and has no fixed value here", :name => name)
end

"a * b + c, of raw sizes."
function combine_sizes(a::Int, b::Int, c::Int)::Int
    tracing = current_tracing()
    (tracing === nothing || !(is_symbolic(a) || is_symbolic(b) || is_symbolic(c))) && return a * b + c
    result = Ref{Int}()
    @operation :size tracing.context @check tracing.context mf_size_formula(tracing.context, a, b, c, result)
    return result[]
end

size_product(sizes::AbstractVector{Int})::Int = foldl((a, b) -> combine_sizes(a, b, 0), sizes; init=1)

function raw(n::Integer)::Int
    typemin(Int) <= n <= typemax(Int) && return Int(n)
    fail(:INTEGER_CONVERSION, "Int64 cannot hold $n", :param => "size", :value => Float64(n))
end

raw(n::Int)::Int = n
raw(n::Variable)::Int = get(() -> refuse_size(n.name, n.name), BINDINGS[], n)
raw(n::Formula)::Int = combine_sizes(raw(n.a), raw(n.b), raw(n.c))
raw(n::TracedSize)::Int = n.tracing !== nothing && n.tracing === current_tracing() ? n.raw : refuse_size(n.name, n.text)

function raws(param::String, sizes)::Vector{Int}
    sizes isa Integer && return Int[raw(sizes)]
    sizes isa Union{Tuple,AbstractVector} && all(n -> n isa Integer, sizes) && return Int[raw(n) for n in sizes]
    reject(param, sizes, "an integer, or a tuple of them")
end

"A raw size as the user sees it."
function outward(context::Context, size::Int)::Union{Int,TracedSize}
    is_symbolic(size) || return size
    @lock context.lock begin
        name = C.mf_size_variable(context, size)
        return TracedSize(size, size_text(context.pointer, size), name == C_NULL ? "?" : unsafe_string(name),
                          current_tracing())
    end
end

function fixed(context::Context, size::Int)::Int
    n = outward(context, size)
    return n isa Int ? n : refuse_size(n.name, n.text)
end

function Base.Int(n::Size)
    size = @named :Int raw(n)
    return is_symbolic(size) ? @named(:Int, fixed(resolve_device(nothing), size)) : size
end

for (A, B) in ((Size, Size), (Size, Base.BitInteger64), (Base.BitInteger64, Size))
    @eval begin
        Base.:+(a::$A, b::$B) = Formula(1, a, b)
        Base.:-(a::$A, b::$B) = Formula(-1, b, a)
        Base.:*(a::$A, b::$B) = Formula(a, b, 0)
        Base.:(==)(a::$A, b::$B) = Int(a - b) == 0
        Base.:<(a::$A, b::$B) = Int(a - b) < 0
        Base.:<=(a::$A, b::$B) = Int(a - b) <= 0
        Base.:(:)(from::$A, to::$B) = SizeRange(from, 1, to)
        Base.:(:)(from::$A, step::Base.BitInteger64, to::$B) = SizeRange(from, step, to)
    end
end

Base.:-(n::Size) = Formula(-1, n, 0)
Base.hash(n::Size, seed::UInt) = hash(Int(n), seed)

Base.show(io::IO, n::Variable) = print(io, n.name)
Base.show(io::IO, n::TracedSize) = print(io, n.text)
Base.show(io::IO, n::Formula) = print(io, "(", n.a === 1 ? "" : "$(n.a)*", n.b, n.c === 0 ? "" : "+$(n.c)", ")")
Base.string(n::Size) = sprint(show, n)

"A range with an end that is a `Size`. It indexes, and goes in a broadcast."
struct SizeRange <: AbstractVector{Int}
    from::Integer
    step::Int
    to::Integer
end

concrete(range::SizeRange)::StepRange{Int,Int} = Int(range.from):range.step:Int(range.to)

Base.size(range::SizeRange) = size(concrete(range))
Base.getindex(range::SizeRange, i::Int) = concrete(range)[i]
Base.first(range::SizeRange) = range.from
Base.step(range::SizeRange) = range.step
Base.show(io::IO, range::SizeRange) = print(io, range.from, range.step == 1 ? "" : ":$(range.step)", ":", range.to)
