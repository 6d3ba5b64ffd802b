# Nested containers of arrays: tuples, named tuples, arrays, dictionaries, and the user's own structs.

const MAX_NESTING = 64

"An object of this package that a walk does not enter."
abstract type Opaque end

const Children = Vector{Pair{Any,Any}}

function is_user_struct(x)::Bool
    x isa Union{Number,AbstractArray,AbstractString,Function,Opaque,Context} && return false
    T = typeof(x)
    return isstructtype(T) && !(Base.moduleroot(parentmodule(T)) in (Base, Core, Random)) &&
           all(i -> isdefined(x, i), 1:fieldcount(T))
end

"The keys and entries of a container, in a fixed order; or nothing for a leaf."
function children(x)::Union{Children,Nothing}
    x isa Union{MFArray,Number} && return nothing
    x isa Tuple && return Pair{Any,Any}[i => x[i] for i in 1:length(x)]
    x isa Array && !(eltype(x) <: Element) && return Pair{Any,Any}[i => x[i] for i in 1:length(x)]
    x isa AbstractDict && return sort!(Pair{Any,Any}[entry for entry in x]; by=entry -> string(entry.first))
    x isa NamedTuple || is_user_struct(x) || return nothing
    return Pair{Any,Any}[fieldname(typeof(x), i) => getfield(x, i) for i in 1:nfields(x)]
end

"A container like `x`. A struct that cannot hold the entries, or with `as_plain` any struct, becomes a named tuple."
function rebuilt(x, entries::Children, as_plain::Bool)
    values = Any[entry.second for entry in entries]
    x isa Tuple && return (values...,)
    if x isa Union{Array,AbstractDict}
        Own = x isa Array ? eltype(x) : valtype(x)
        T = all(value -> value isa Own, values) ? Own : Any
        return x isa Array ? copyto!(similar(x, T), values) : merge!(empty(x, keytype(x), T), Dict{Any,Any}(entries))
    end
    if x isa NamedTuple || as_plain || !all(i -> values[i] isa fieldtype(typeof(x), i), eachindex(values))
        return NamedTuple{fieldnames(typeof(x))}((values...,))
    end
    # No constructor can be counted on to take the fields as they are.
    return ccall(:jl_new_structv, Any, (Any, Ptr{Any}, UInt32), typeof(x), values, length(values))
end

"Where a leaf lies in a tree. The numbers in a struct have types that nothing else may stand in for."
struct Place
    path::Vector{Any}
    is_in_struct::Bool
end

dotted(place::Place)::String = join(place.path, '.')

function inside(place::Place, x, key)::Place
    if length(place.path) == MAX_NESTING
        fail(:LIMIT_EXCEEDED, "containers may nest $MAX_NESTING deep, and may not hold themselves", :what => "nesting",
             :limit => MAX_NESTING, :actual => MAX_NESTING + 1)
    end
    return Place(push!(copy(place.path), key),
                 place.is_in_struct || !(x isa Union{Tuple,NamedTuple,Array,AbstractDict}))
end

"The tree with `f(leaf, place)` for each leaf. A container in which nothing changes is not copied."
function map_leaves(f, x, place::Place=Place(Any[], false), as_plain::Bool=false)
    entries = children(x)
    entries === nothing && return f(x, place)
    mapped = Pair{Any,Any}[key => map_leaves(f, entry, inside(place, x, key), as_plain) for (key, entry) in entries]
    is_same = all(i -> mapped[i].second === entries[i].second, eachindex(entries))
    return is_same && !as_plain ? x : rebuilt(x, mapped, as_plain)
end

"The leaves of this type, by their dotted names."
function named_leaves(Leaf::Type, x, place::Place=Place(Any[], false),
                      found::Vector{Pair{String,Any}}=Pair{String,Any}[])::Vector{Pair{String,Any}}
    entries = children(x)
    entries === nothing && return x isa Leaf ? push!(found, dotted(place) => x) : found
    foreach(((key, entry),) -> named_leaves(Leaf, entry, inside(place, x, key), found), entries)
    return found
end

leaves(Leaf::Type, x)::Vector{Any} = Any[entry.second for entry in named_leaves(Leaf, x)]
