# Statistics' functions.

function moment(name::Symbol, op::C.mf_reduction, f, x::AnyMFArray, dims, ddof::Bool)::Union{Number,MFArray}
    context = context_of(x)
    return @operation name context begin
        t = floating(mapped(name, f, tensor(context, x)))
        reduction_result(reduced(op, t, reduced_axes(t, dims), true, nothing, Float64(ddof)), dims)
    end
end

Statistics.mean(x::AnyMFArray; dims=:) = moment(:mean, C.MF_MEAN, identity, x, dims, false)
Statistics.mean(f, x::AnyMFArray; dims=:) = moment(:mean, C.MF_MEAN, f, x, dims, false)

function Statistics.mean!(target::MFArray, x::AnyMFArray)
    return assign_same_shape(:mean!, target,
                             Statistics.mean(x; dims=Tuple(d for d in 1:ndims(x) if size(target, d) === 1)))
end

function variance_about(name::Symbol, x::AnyMFArray, centre, dims, corrected::Bool)::Union{Number,MFArray}
    context = context_of(x)
    return @operation name context begin
        t = tensor(context, x)
        along, terms = reduced_axes(t, dims), tensor(context, abs2(float(lift(t)) - lift(tensor(context, centre))))
        count = outward(context, size_product(shape(t)[along]))
        variance = lift(reduced(C.MF_SUM, expanded(terms, shape(t)), along, true)) / (count - Int(corrected))
        reduction_result(tensor(context, name === :std ? sqrt(variance) : variance), dims)
    end
end

for (name, op) in ((:var, C.MF_VAR), (:std, C.MF_STD))
    quoted = QuoteNode(name)
    @eval function Statistics.$name(x::AnyMFArray; corrected::Bool=true, mean=nothing, dims=:)
        return mean === nothing ? moment($quoted, $op, identity, x, dims, corrected) :
               variance_about($quoted, x, mean, dims, corrected)
    end
    for Centre in (Any, AbstractArray)
        @eval Statistics.$(Symbol(name, :m))(x::AnyMFArray, mean::$Centre; corrected::Bool=true, dims=:) =
            variance_about($quoted, x, mean, dims, corrected)
    end
end

"Each column of the result is sorted, and is all NaN if it has one."
function sorted_columns(t::Tensor, dims::Vector{Int})::Tensor
    largest = lift(by_result(reduced(C.MF_MAX, t, dims, true), dims))
    sorted = lift(@tensor t.context mf_sort(by_result(t, dims), -1, false))
    return floating(tensor(t.context, ifelse(isnan(largest), largest, sorted)))
end

function Statistics.median(x::AnyMFArray; dims=:)
    context = context_of(x)
    return @operation :median context begin
        t = tensor(context, x)
        along = reduced_axes(t, dims)
        sorted = sorted_columns(t, along)
        count = fixed(context, shape(sorted)[1])
        low, high = (lift(sliced(sorted, 1, i, i)) for i in (cld(count, 2), count ÷ 2 + 1))
        reduction_result(reshaped(tensor(context, isodd(count) ? low : low / 2 + high / 2), kept_shape(t, along)), dims)
    end
end

"Sorts on the device, and then interpolates on the host."
Statistics.quantile(x::MFArray, p; sorted::Bool=false, options...) =
    Statistics.quantile(Array(sorted ? vec(x) : sort(vec(x))), p; sorted=true, options...)

Statistics.middle(x::MFArray) = Statistics.middle(extrema(x)...)

"Observations in rows, less their mean."
function centred(x::MFVecOrMat, dims::Int)::MFMatrix
    dims in (1, 2) || reject("dims", dims, "1 or 2")
    observations = ndims(x) == 1 ? reshape(x, length(x), 1) : dims == 1 ? x : transpose(x)
    return observations .- Statistics.mean(observations; dims=1)
end

function covariance(a::MFVecOrMat, b::MFVecOrMat, dims::Int, corrected::Bool)::Union{Number,MFMatrix}
    left, right = @named :cov (centred(a, dims), centred(b, dims))
    result = multiply(:cov, transpose(left), conj(right)) ./ (size(left, 1) - Int(corrected))
    return ndims(a) == ndims(b) == 1 ? first(result) : result
end

function correlation(a::MFVecOrMat, b::MFVecOrMat, dims::Int)::Union{Number,MFMatrix}
    left, right = (x ./ sqrt.(sum(abs2, x; dims=1)) for x in @named :cor (centred(a, dims), centred(b, dims)))
    products = multiply(:cor, transpose(left), conj(right))
    result = eltype(products) <: Real ? clamp.(products, -1, 1) : products
    return ndims(a) == ndims(b) == 1 ? first(result) : result
end

Statistics.cov(x::MFVector; corrected::Bool=true) = Statistics.var(x; corrected)
Statistics.cov(x::MFMatrix; dims::Int=1, corrected::Bool=true) = covariance(x, x, dims, corrected)
Statistics.cov(a::MFVector, b::MFVector; corrected::Bool=true) = covariance(a, b, 1, corrected)
Statistics.cov(a::MFVecOrMat, b::MFVecOrMat; dims::Int=1, corrected::Bool=true) = covariance(a, b, dims, corrected)
Statistics.cor(x::MFMatrix; dims::Int=1) = correlation(x, x, dims)
Statistics.cor(a::MFVector, b::MFVector) = correlation(a, b, 1)
Statistics.cor(a::MFVecOrMat, b::MFVecOrMat; dims::Int=1) = correlation(a, b, dims)
