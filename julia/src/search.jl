# Finding extremes and true elements. A device cannot hold a CartesianIndex, so arrays of those are the host's.

"A linear index as Base gives it for `x`."
key_of(x::MFArray, linear::Number) = ndims(x) == 1 || linear isa Traced ? linear : CartesianIndices(x)[linear]
keys_of(x::MFArray, linear::MFArray)::AbstractArray = ndims(x) == 1 ? linear : CartesianIndices(x)[Array(linear)]

function find_extreme(name::Symbol, is_max::Bool, f, given::AnyMFArray, dims)::Tuple
    x = unwrapped(given)
    context = context_of(x)
    values, places = @operation name context begin
        t = mapped(name, f, tensor(x))
        along = reduced_axes(t, dims)
        extremes = reduced(is_max ? C.MF_MAX : C.MF_MIN, t, along, true)
        within = reduced(is_max ? C.MF_ARGMAX : C.MF_ARGMIN, by_result(t, along), [1], true)
        linear = dims isa Colon ? within : gathered(by_result(linear_indices(context, x.sizes), along), within, 1)
        (name in (:argmax, :argmin) ? nothing : reduction_result(extremes, dims),
         reduction_result(reshaped(linear, shape(extremes)), dims))
    end
    return (values, dims isa Colon ? key_of(x, places) : keys_of(x, places))
end

for (find, arg, is_max) in ((:findmax, :argmax, true), (:findmin, :argmin, false))
    @eval begin
        Base.$find(x::AnyMFArray; dims=:) = find_extreme($(QuoteNode(find)), $is_max, identity, x, dims)
        Base.$find(f, x::AnyMFArray; dims=:) = find_extreme($(QuoteNode(find)), $is_max, f, x, dims)
        Base.$arg(x::AnyMFArray; dims=:) = find_extreme($(QuoteNode(arg)), $is_max, identity, x, dims)[2]
        Base.$arg(f, x::MFArray) = read_at(x, spread((find_extreme($(QuoteNode(arg)), $is_max, f, x, :)[2],)), false)
    end
end

function flags_of(name::Symbol, f, x::MFArray)::Tensor
    flags = mapped(name, f, tensor(x))
    return eltype(flags) === Bool ? flags : refuse_type("the terms", "Bool", eltype(flags))
end

function find_all(f, x::MFArray)::AbstractVector
    context = context_of(x)
    return keys_of(x, @operation :findall context array(index_flags(context, flags_of(:findall, f, x))))
end

index_flags(context::Context, flags::Tensor)::Tensor = follow(linear_indices(context, shape(flags)), Mask(flags))

Base.findall(x::MFArray) = find_all(identity, x)
Base.findall(f::Function, x::MFArray) = find_all(f, x)
Base.findall(f::Base.Fix2{typeof(in)}, x::MFArray) = find_all(element -> mapreduce(==(element), |, f.x; init=false), x)

function find_end(name::Symbol, f, x::MFArray)
    context = context_of(x)
    isempty(x) && return nothing
    linear, none = @operation name context begin
        none = name === :findfirst ? typemax(Int) : 0
        places = choose(flags_of(name, f, x), linear_indices(context, x.sizes), constant(context, none, Int))
        (item(reduced(name === :findfirst ? C.MF_MIN : C.MF_MAX, flattened(places), [1], false)), none)
    end
    return linear == none ? nothing : key_of(x, linear)
end

for name in (:findfirst, :findlast)
    @eval Base.$name(x::MFArray) = find_end($(QuoteNode(name)), identity, x)
    @eval Base.$name(f::Function, x::MFArray) = find_end($(QuoteNode(name)), f, x)
end

Base.filter(f, x::MFArray) = @operation :filter context_of(x) array(follow(tensor(x), Mask(flags_of(:filter, f, x))))
