# Comparing with Base. A check is an expression, which runs on ordinary arrays and on their copies on a device.

using LinearAlgebra, Moonfuse, Random, Serialization, Statistics, Test

@nospecialize

const CHECKOUT = dirname(pkgdir(Moonfuse))

to_device(x) = x isa Union{Array,BitArray} ? MFArray(x) : x
to_host(x) = x isa Tuple ? map(to_host, x) : x isa AbstractArray ? collect(x) : x

"Data of the usual sizes, none of which is tiny, so that one kernel serves many checks."
function samples(T::Type, dims::Int...; seed::Int=1)::Array
    generator = Xoshiro(seed)
    T <: Bool && return rand(generator, Bool, dims)
    T <: Integer && return T.(rand(generator, T <: Signed ? (-9:9) : (0:18), dims))
    return randn(generator, T, dims)
end

"Whether the type, the size and every element agree; floats to a few units in the last place of `scale` or themselves."
function agrees(actual, expected; scale::Real=1)::Bool
    if expected isa Tuple
        return actual isa Tuple && length(actual) == length(expected) && all(agrees.(actual, expected; scale))
    elseif expected isa AbstractArray
        actual isa AbstractArray && size(actual) == size(expected) && eltype(actual) == eltype(expected) || return false
        actual, expected = collect(actual), collect(expected)
        return all(i -> agrees(actual[i], expected[i]; scale), eachindex(expected))
    end
    typeof(actual) == typeof(expected) || return false
    expected isa Union{AbstractFloat,Complex} || return actual == expected
    tolerance = (expected isa Float16 ? 4 : 32) * eps(real(typeof(expected)))
    return isequal(actual, expected) || abs(actual - expected) <= tolerance * max(abs(expected), scale) < Inf
end

"The results are evaluated together, since they then share kernels."
function compare(checks::Vector, inputs::Vector; scale::Real=1)
    run(f, convert) = f(Any[convert(x isa Array ? copy(x) : x) for x in inputs]...)
    results = Any[attempt(run, f, to_device) for (_, f) in checks]
    Moonfuse.evaluate(results)
    for ((text, f), actual) in zip(checks, results)
        expected = run(f, identity)
        is_right = agrees(actual, expected; scale) && stays_on_device(actual, expected)
        is_right ||
            println(stderr, replace(text, r"\s+" => " "), " gives ", brief(actual), "\n  and not ", brief(expected))
        @test is_right
    end
end

brief(x)::String = x isa Exception && !(x isa MoonfuseError) ? sprint(showerror, x) : repr(x)

attempt(f, arguments...) = try f(arguments...) catch caught; caught end

function stays_on_device(actual, expected)::Bool
    return !(expected isa AbstractArray{<:Number}) || actual isa MFArray || parent(actual) isa MFArray
end

"`@same (a=..., b=...) begin expressions end` compares each expression in those arrays with Base."
macro same(inputs, block, options...)
    bindings = Meta.isexpr(inputs, :tuple) ? inputs.args : [inputs]
    names = Expr(:tuple, (binding.args[1] for binding in bindings)...)
    checks = (:($(string(check)) => $names -> $check) for check in block.args if !(check isa LineNumberNode))
    return esc(:(compare(Any[$(checks...)], Any[$((binding.args[2] for binding in bindings)...)]; $(options...))))
end

"Whether `f` throws a MoonfuseError with this code and these fields, whose message has `text`."
function fails(f, code::Symbol, text::String=""; fields...)::Bool
    caught = attempt(f)
    is_right = caught isa MoonfuseError && caught.code === code && occursin(text, caught.message) &&
               startswith(caught.message, caught.fields.op * ": ") &&
               all(name -> isequal(get(caught.fields, name, missing), fields[name]), keys(fields))
    is_right || println(stderr, "expected $code, and got ", brief(caught))
    return is_right
end

function launches(f)::Int
    before = Moonfuse.stats().launches
    Moonfuse.evaluate(f())
    return Moonfuse.stats().launches - before
end

@specialize
