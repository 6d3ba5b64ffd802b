# Writes src/declarations.jl from moonfuse.h. It needs a C preprocessor.
#
# usage: julia julia/gen/declarations.jl [--check]
module Declarations

const HEADER = normpath(@__DIR__, "..", "..", "src", "moonfuse.h")
const OUTPUT = normpath(@__DIR__, "..", "src", "declarations.jl")

const SCALARS = Dict("void" => "Cvoid", "bool" => "Bool", "char" => "Cchar", "int" => "Cint", "double" => "Cdouble",
                     "size_t" => "Csize_t", "int64_t" => "Int64", "uint64_t" => "UInt64")
const RESERVED = ("function", "end", "begin", "module", "global", "local", "let", "quote", "macro", "library")

identifier(name::AbstractString)::String = name in RESERVED ? name * "_" : name

function julia_type(text::AbstractString)::String
    base = strip(replace(text, r"\b(const|struct)\b|\*" => ""))
    depth = count('*', text)
    base == "char" && depth > 0 && occursin("const", text) && return "Ptr{"^(depth - 1) * "Cstring" * "}"^(depth - 1)
    name = get(SCALARS, base, startswith(base, "mf_") ? base : depth > 0 ? "Cvoid" : nothing)
    name === nothing && error("moonfuse.h has a type that this script does not know: $text")
    return "Ptr{"^depth * name * "}"^depth
end

"The name and the Julia type of a declarator such as `const int64_t *shape` or `char op[32]`."
function declarator(text::AbstractString)::Pair{String,String}
    type, name, count = match(r"^(.*?)(\w+)(?:\[(\w+)\])?$", strip(text))
    return identifier(name) => count === nothing ? julia_type(type) : "NTuple{Int($count),$(julia_type(type))}"
end

function write_enum(io::IO, name::Union{AbstractString,Nothing}, body::AbstractString)::Nothing
    name === nothing || println(io, "const $name = Cint")
    value = -1
    for entry in strip.(split(body, ','))
        constant, given = match(r"^(\w+)(?: = (-?\d+))?$", entry)
        value = given === nothing ? value + 1 : parse(Int, given)
        println(io, "const $constant = Cint($value)")
    end
end

function write_struct(io::IO, name::AbstractString, body::AbstractString)::Nothing
    println(io, "struct $name")
    for member in split(strip(body), ';'; keepempty=false)
        first, others... = split(member, ',')
        type = match(r"^\s*((?:const )?\w+)", first)[1]
        for (field, field_type) in declarator.([first; type .* others])
            println(io, "    $field::", replace(field_type, r"Int\((\d+)\)" => s"\1"))
        end
    end
    println(io, "end")
end

# A fallible call may run for long, so other threads may collect garbage meanwhile.
function write_function(io::IO, result::AbstractString, name::AbstractString, list::AbstractString)::Nothing
    parameters = list == "void" ? Pair{String,String}[] : declarator.(split(list, ','))
    option = any(==("Ptr{mf_error}") ∘ last, parameters) ? "gc_safe=true " : ""
    typed = join(("$parameter::$type" for (parameter, type) in parameters), ", ")
    println(io, "$name($(join(first.(parameters), ", "))) =")
    println(io, "    @ccall $(option)library.$name($typed)::$(julia_type(result))")
end

function write_declaration(io::IO, text::AbstractString)::Nothing
    if (found = match(r"^(?:typedef )?enum (\w+)? ?\{ (.*) \}", text)) !== nothing
        write_enum(io, found...)
    elseif (found = match(r"^typedef struct (\w+) \{(.*)\}", text)) !== nothing
        write_struct(io, found...)
    elseif (found = match(r"^typedef (?:struct \w+ (\w+)$|void (\w+)\()", text)) !== nothing
        println(io, "abstract type $(something(found...)) end")
    elseif (found = match(r"^([\w *]+?)(\w+)\((.*)\)$", text)) !== nothing
        write_function(io, found...)
    elseif !occursin(r"^struct \w+$", text)
        error("moonfuse.h has a declaration that this script does not know: $text")
    end
end

"What src/declarations.jl should hold."
function generate()::String
    compiler = Base.shell_split(get(ENV, "CC", "cc"))
    source = replace(read(`$compiler -E -P -DMF_DECLARATIONS_ONLY $HEADER`, String), r"\s+" => " ")
    io = IOBuffer()
    println(io, "# Generated from moonfuse.h by gen/declarations.jl. Do not edit.")
    for declaration in eachmatch(r"((?:[^;{]|\{[^}]*\})+);", source)
        write_declaration(io, strip(declaration[1]))
    end
    return String(take!(io))
end

is_current()::Bool = isfile(OUTPUT) && read(OUTPUT, String) == generate()

function main(arguments::Vector{String})::Int
    if isempty(arguments)
        write(OUTPUT, generate())
    elseif arguments != ["--check"]
        println(stderr, "usage: julia julia/gen/declarations.jl [--check]")
        return 2
    elseif !is_current()
        println(stderr, "$OUTPUT does not match moonfuse.h: run julia julia/gen/declarations.jl")
        return 1
    end
    return 0
end

end

abspath(PROGRAM_FILE) == (@__FILE__) && exit(Declarations.main(ARGS))
