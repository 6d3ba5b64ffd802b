# Fourier transforms, with the names and meanings of AbstractFFTs.jl. A real transform halves the first of its axes.

function transform(op::Symbol, kind::C.mf_fft_kind, norm::C.mf_fft_norm, x::AbstractArray, dims,
                   signal_size::Union{Integer,Nothing}=nothing)::MFArray
    context = context_of(x)
    return @operation op context begin
        t = floating(tensor(context, x))
        along = axes_of(t, dims)
        axes = c_axes(t, along)
        sizes = signal_size === nothing || isempty(along) ? C_NULL : signal_sizes(t, along, raw(signal_size))
        array(@tensor context mf_fft(kind, t, sizes, axes, length(axes), norm))
    end
end

"In C's order. C would crop or pad a spectrum of another size, where AbstractFFTs refuses it."
function signal_sizes(t::Tensor, along::Vector{Int}, size::Int)::Vector{Int}
    spectrum = shape(t)
    if along[1] <= ndims(t) && size > 0 && spectrum[along[1]] != size ÷ 2 + 1
        refuse_shape("the spectrum", setindex!(spectrum, size ÷ 2 + 1, along[1]), t)
    end
    return reverse!(Int[i == 1 ? size : get(spectrum, d, 1) for (i, d) in enumerate(along)])
end

"    fft(x, dims=:)\n\nThe discrete Fourier transform along `dims`."
fft(x::AbstractArray, dims=:)::MFArray = transform(:fft, C.MF_FFT, C.MF_NORM_BACKWARD, x, dims)

"    ifft(x, dims=:)\n\nThe inverse of [`fft`](@ref)."
ifft(x::AbstractArray, dims=:)::MFArray = transform(:ifft, C.MF_IFFT, C.MF_NORM_BACKWARD, x, dims)

"    bfft(x, dims=:)\n\n[`ifft`](@ref) without its division by the number of points."
bfft(x::AbstractArray, dims=:)::MFArray = transform(:bfft, C.MF_IFFT, C.MF_NORM_FORWARD, x, dims)

"    rfft(x, dims=:)\n\nThe transform of real data, of whose first axis in `dims` it keeps `n ÷ 2 + 1` points."
rfft(x::AbstractArray, dims=:)::MFArray = transform(:rfft, C.MF_RFFT, C.MF_NORM_BACKWARD, x, dims)

"    irfft(x, n, dims=:)\n\nThe inverse of [`rfft`](@ref), for data that had `n` points along the first axis in `dims`."
irfft(x::AbstractArray, n::Integer, dims=:)::MFArray = transform(:irfft, C.MF_IRFFT, C.MF_NORM_BACKWARD, x, dims, n)

"    brfft(x, n, dims=:)\n\n[`irfft`](@ref) without its division by the number of points."
brfft(x::AbstractArray, n::Integer, dims=:)::MFArray = transform(:brfft, C.MF_IRFFT, C.MF_NORM_FORWARD, x, dims, n)

"    fftshift(x, dims=:)\n\nMoves the zero frequency to the middle."
function fftshift end

"    ifftshift(x, dims=:)\n\nUndoes [`fftshift`](@ref)."
function ifftshift end

for f in (:fftshift, :ifftshift)
    @eval function $f(x::AbstractArray, dims=:)::MFArray
        context = context_of(x)
        return @operation $(QuoteNode(f)) context begin
            t = tensor(context, x)
            axes = c_axes(t, axes_of(t, dims))
            array(@tensor context $(Symbol(:mf_, f))(t, axes, length(axes)))
        end
    end
end

"""
    fftfreq(n, rate=1; device)

The frequencies of [`fft`](@ref) for `n` points sampled at `rate`, in the type of `float(rate)`.
"""
function fftfreq end

"    rfftfreq(n, rate=1; device)\n\nAs [`fftfreq`](@ref), for [`rfft`](@ref)."
function rfftfreq end

for f in (:fftfreq, :rfftfreq)
    @eval function $f(n::Integer, rate::Real=1; device::Device=nothing)::MFVector
        context = @named $(QuoteNode(f)) resolve_device(device)
        return @operation $(QuoteNode(f)) context begin
            known = float(value(rate))
            array(@tensor context $(Symbol(:mf_, f))(context, raw(n), 1 / Float64(known), dtype(typeof(known))))
        end
    end
end
