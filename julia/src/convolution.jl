# Convolution and pooling, of (C, W, H, N) images. Pairs of options follow those axes: (w, h).

"In C's order."
function window_pair(param::String, given)::NTuple{2,Int}
    pair = raws(param, given)
    length(pair) in (1, 2) || reject(param, given, "an integer or (w, h)")
    return (pair[end], pair[1])
end

function window(stride, padding, dilation)::Ref{C.mf_window_options}
    sides = padding in (:same, :valid) ? [0] : padding isa Symbol ? Int[] : raws("padding", padding)
    length(sides) in (1, 2, 4) ||
        reject("padding", padding, "an integer, (w, h), (left, right, top, bottom), :same or :valid")
    left, right, top, bottom = length(sides) == 4 ? sides : sides[[1, 1, end, end]]
    return Ref(C.mf_window_options(window_pair("stride", stride), window_pair("dilation", dilation),
                                   (top, left, bottom, right), padding === :same))
end

"""
    conv2d(x, w; bias, stride=1, padding=0, dilation=1, groups=1)

The cross-correlation of `(C, W, H, N)` images with `w` of size `(OC, C ÷ groups, KW, KH)`. `stride` and `dilation` are
a number or `(w, h)`. `padding` may also be `(left, right, top, bottom)`, `:same` or `:valid`.
"""
function conv2d(x::AbstractArray, w::AbstractArray; bias::Optional=nothing, stride=1, padding=0, dilation=1,
                groups::Integer=1)::MFArray
    context = context_of(x, w, bias)
    return @operation :conv2d context begin
        array(@tensor context mf_conv2d(tensor(context, x), tensor(context, w), optional(context, bias),
                                        window(stride, padding, dilation), raw(groups)))
    end
end

"""
    depthwise_conv2d(x, w; bias, stride=1, padding=0, dilation=1)

As [`conv2d`](@ref), for each channel alone. `w` is `(M, C, KW, KH)`, and the `M` results of a channel are adjacent.
"""
function depthwise_conv2d(x::AbstractArray, w::AbstractArray; bias::Optional=nothing, stride=1, padding=0,
                          dilation=1)::MFArray
    context = context_of(x, w, bias)
    return @operation :depthwise_conv2d context begin
        array(@tensor context mf_depthwise_conv2d(tensor(context, x), tensor(context, w), optional(context, bias),
                                                  window(stride, padding, dilation)))
    end
end

"""
    separable_conv2d(x, depthwise, pointwise; depthwise_bias, bias, stride=1, padding=0, dilation=1)

[`depthwise_conv2d`](@ref), and then a convolution with `pointwise`, which is `(OC, C * M, 1, 1)`.
"""
function separable_conv2d(x::AbstractArray, depthwise::AbstractArray, pointwise::AbstractArray;
                          depthwise_bias::Optional=nothing, bias::Optional=nothing, stride=1, padding=0,
                          dilation=1)::MFArray
    context = context_of(x, depthwise, pointwise, depthwise_bias, bias)
    return @operation :separable_conv2d context begin
        array(@tensor context mf_separable_conv2d(tensor(context, x), tensor(context, depthwise),
                                                  tensor(context, pointwise), optional(context, depthwise_bias),
                                                  optional(context, bias), window(stride, padding, dilation)))
    end
end

"""
    deformable_conv2d(x, w, offsets; mask, bias, stride=1, padding=0, dilation=1)

As [`conv2d`](@ref), with each tap moved by a (dy, dx) pair of `offsets`, which is `(2 * KW * KH, OW, OH, N)`, read
bilinearly, and scaled by `mask`, which is `(KW * KH, OW, OH, N)`.
"""
function deformable_conv2d(x::AbstractArray, w::AbstractArray, offsets::AbstractArray; mask::Optional=nothing,
                           bias::Optional=nothing, stride=1, padding=0, dilation=1)::MFArray
    context = context_of(x, w, offsets, mask, bias)
    return @operation :deformable_conv2d context begin
        array(@tensor context mf_deformable_conv2d(tensor(context, x), tensor(context, w), tensor(context, offsets),
                                                   optional(context, mask), optional(context, bias),
                                                   window(stride, padding, dilation)))
    end
end

"""
    max_pool2d(x, kernel; stride=kernel, padding=0)

The maximum of each window of `(C, W, H, N)` images. `kernel` is a number or `(w, h)`.
"""
function max_pool2d(x::AbstractArray, kernel; stride=kernel, padding=0)::MFArray
    context = context_of(x)
    return @operation :max_pool2d context begin
        array(@tensor context mf_max_pool2d(tensor(context, x), Int[window_pair("kernel", kernel)...],
                                            window(stride, padding, 1)))
    end
end

"""
    avg_pool2d(x, kernel; stride=kernel, padding=0, count_padding=false)

The mean of each window, as in [`max_pool2d`](@ref). It leaves the padding out, unless `count_padding`.
"""
function avg_pool2d(x::AbstractArray, kernel; stride=kernel, padding=0, count_padding::Bool=false)::MFArray
    context = context_of(x)
    return @operation :avg_pool2d context begin
        array(@tensor context mf_avg_pool2d(tensor(context, x), Int[window_pair("kernel", kernel)...],
                                            window(stride, padding, 1), count_padding))
    end
end
