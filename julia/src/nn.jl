# Neural-network operations. Their arrays have C's memory layout, so the axes are reversed: channels and classes come
# first, and the batch last.

const Optional = Union{AbstractArray,Nothing}

for (f, op, meaning) in ((:relu, C.MF_RELU, "`max(x, 0)`, with a gradient of 0 at 0"),
                         (:sigmoid, C.MF_SIGMOID, "`1 / (1 + exp(-x))`"), (:silu, C.MF_SILU, "`x * sigmoid(x)`"),
                         (:softplus, C.MF_SOFTPLUS, "`log(1 + exp(x))`"), (:gelu, C.MF_GELU, "GELU, by `erf`"),
                         (:gelu_tanh, C.MF_GELU_TANH, "GELU, by the formula with `tanh`"))
    prepared = f === :relu ? :t : :(floating(t))
    @eval begin
        @doc $("    $f(x)\n\n$meaning. `x` is a number, as in `$f.(x)`, or an array.") function $f end
        $f(x::Real)::Real = scalar_function(t -> @tensor(t.context, mf_activate($op, $prepared)), $(QuoteNode(f)), x)
        $f(x::AbstractArray)::MFArray = map_arrays($(QuoteNode(f)), $f, x)
    end
end

"""
    leaky_relu(x, slope=0.01)

`x` where it is positive, and `slope * x` elsewhere, in the type of `float(x)`. `x` is a number or an array.
"""
function leaky_relu(x::Real, slope::Real=0.01)::Real
    return scalar_function(:leaky_relu, x) do t
        @tensor t.context mf_leaky_relu(floating(t), tensor(t.context, slope, float_type(eltype(t))))
    end
end

function leaky_relu(x::AbstractArray, slope::Union{Real,AbstractArray}=0.01)::MFArray
    context = context_of(x, slope)
    return @operation :leaky_relu context begin
        array(tensor(context, leaky_relu(lift(tensor(context, x)), lift(tensor(context, slope)))))
    end
end

"""
    dropout(x, p=0.5)

Zeroes each element with probability `p`, and divides the others by `1 - p`.
"""
function dropout(x::AbstractArray, p::Real=0.5)::MFArray
    context = context_of(x, p)
    return @operation :dropout context begin
        chance = is_traced(p) ? something(formula(context, p), tensor(context, p)) : literal(context, float(p))
        array(@tensor context mf_dropout(context.generator, tensor(context, x), chance))
    end
end

"`f(t, d)`, which keeps the shape, with all the axes in `dims` taken as one."
function along_as_one(f, t::Tensor, dims)::Tensor
    dims isa Integer && return f(t, dims)
    along = sort!(reduced_axes(t, dims))
    order = vcat(along, setdiff(1:ndims(t), along))
    return permuted(reshaped(f(by_result(t, along), 1), shape(t)[order]), invperm(order))
end

"    softmax(x; dims=1)\n\n`exp.(x) ./ sum(exp.(x); dims)`, without overflow."
function softmax end

"    log_softmax(x; dims=1)\n\nThe logarithm of [`softmax`](@ref)."
function log_softmax end

for f in (:softmax, :log_softmax)
    @eval function $f(x::AbstractArray; dims=1)::MFArray
        context = context_of(x)
        return @operation $(QuoteNode(f)) context begin
            array(along_as_one(floating(tensor(context, x)), dims) do t, d
                @tensor context $(Symbol(:mf_, f))(t, c_axis(t, d))
            end)
        end
    end
end

"    logsumexp(x; dims=:)\n\n`log.(sum(exp.(x); dims))`, without overflow."
function logsumexp(x::AbstractArray; dims=:)::Union{MFArray,Number}
    context = context_of(x)
    return @operation :logsumexp context begin
        t = floating(tensor(context, x))
        axes = c_axes(t, reduced_axes(t, dims))
        reduction_result(@tensor(context, mf_logsumexp(t, axes, length(axes), true)), dims)
    end
end

"    layer_norm(x, gamma=nothing, beta=nothing; eps=1e-5)\n\nNormalises the first axis, then scales and shifts it."
function layer_norm(x::AbstractArray, gamma::Optional=nothing, beta::Optional=nothing; eps::Real=1e-5)::MFArray
    context = context_of(x, gamma, beta)
    return @operation :layer_norm context begin
        array(@tensor context mf_layer_norm(tensor(context, x), optional(context, gamma), optional(context, beta),
                                            value(eps)))
    end
end

"    rms_norm(x, gamma=nothing; eps=1e-5)\n\nDivides the first axis by its root mean square, then scales it."
function rms_norm(x::AbstractArray, gamma::Optional=nothing; eps::Real=1e-5)::MFArray
    context = context_of(x, gamma)
    return @operation :rms_norm context begin
        array(@tensor context mf_rms_norm(tensor(context, x), optional(context, gamma), value(eps)))
    end
end

"""
    group_norm(x, groups, gamma=nothing, beta=nothing; eps=1e-5)

Normalises each image's groups of adjacent channels. `x` is `(C, W, H, N)`.
"""
function group_norm(x::AbstractArray, groups::Integer, gamma::Optional=nothing, beta::Optional=nothing;
                    eps::Real=1e-5)::MFArray
    context = context_of(x, gamma, beta)
    return @operation :group_norm context begin
        array(@tensor context mf_group_norm(tensor(context, x), raw(groups), optional(context, gamma),
                                            optional(context, beta), value(eps)))
    end
end

"""
    batch_norm(x, gamma, beta, mean, variance; eps=1e-5)

Normalises `(C, W, H, N)` images by the given vectors. Gradients flow to all five, so training passes the batch's own
statistics.
"""
function batch_norm(x::AbstractArray, gamma::Optional, beta::Optional, mean::AbstractArray, variance::AbstractArray;
                    eps::Real=1e-5)::MFArray
    context = context_of(x, gamma, beta, mean, variance)
    return @operation :batch_norm context begin
        array(@tensor context mf_batch_norm(tensor(context, x), optional(context, gamma), optional(context, beta),
                                            tensor(context, mean), tensor(context, variance), value(eps)))
    end
end

"    linear(x, w, bias=nothing)\n\n`w * x .+ bias`, for `w` of size `(out, in)` and `x` of size `(in, ...)`."
function linear(x::AbstractArray, w::AbstractArray, bias::Optional=nothing)::MFArray
    context = context_of(x, w, bias)
    return @operation :linear context begin
        array(@tensor context mf_linear(tensor(context, x), tensor(context, w), optional(context, bias)))
    end
end

"    embedding(weight, indices)\n\n`weight[:, indices]`, for `weight` of size `(D, V)`."
function embedding(weight::AbstractArray, indices::Union{AbstractArray,Real})::MFArray
    context = context_of(weight, indices)
    return @operation :embedding context begin
        array(@tensor context mf_embedding(tensor(context, weight), tensor(context, indices)))
    end
end

"""
    attention(q, k, v; mask=nothing, causal=false, scale=1/√D)

`v * softmax(scale * k' * q .+ mask)`, for `q` of size `(D, Sq, ...)`, `k` of size `(D, Sk, ...)` and `v` of size
`(Dv, Sk, ...)`. `mask` broadcasts to `(Sk, Sq, ...)`, and a `Bool` one keeps where it is true. With `causal`, the last
query sees every key, and each one before it one fewer.
"""
function attention(q::AbstractArray, k::AbstractArray, v::AbstractArray; mask::Optional=nothing, causal::Bool=false,
                   scale::Union{Real,Nothing}=nothing)::MFArray
    context = context_of(q, k, v, mask)
    return @operation :attention context begin
        array(@tensor context mf_attention(tensor(context, q), tensor(context, k), tensor(context, v),
                                           optional(context, mask), causal,
                                           scale === nothing ? C_NULL : Ref{Float64}(value(scale))))
    end
end

"""
    cross_entropy(logits, labels)

The mean loss of `logits` of size `(C, ...)`. `labels` are classes from 1, or probabilities of the same size.
"""
function cross_entropy(logits::AbstractArray, labels::Union{AbstractArray,Real})::Number
    context = context_of(logits, labels)
    return @operation :cross_entropy context begin
        scalar(@tensor context mf_cross_entropy(tensor(context, logits), tensor(context, labels)))
    end
end

"    mse(a, b)\n\n`mean(abs2, a .- b)`"
function mse(a::AbstractArray, b::Union{AbstractArray,Real})::Number
    context = context_of(a, b)
    return @operation :mse context begin
        left, right = promoted(context, (a, b))
        scalar(@tensor context mf_mse(floating(left), floating(right)))
    end
end
