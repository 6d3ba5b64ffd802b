# LinearAlgebra's functions, other than products.

"Whether each element of a matrix lies on diagonal `k`."
function on_diagonal(context::Context, rows::Int, columns::Int, k::Integer)::Tensor
    column = lift(reshaped(counting(context, 1, columns), [1, columns]))
    return tensor(context, lift(counting(context, 1, rows)) + k == column)
end

function diagonal_matrix(t::Tensor, k::Int)::Tensor
    context, size = t.context, combine_sizes(1, numel(t), abs(k))
    entries = joined([t, constant(context, false, eltype(t), [abs(k)])], 1)
    along = reshaped(entries, k >= 0 ? [size, 1] : [1, size])
    return choose(on_diagonal(context, size, size, k), along, constant(context, false, eltype(t)))
end

function check_square(t::Tensor)::Nothing
    rows, columns = shape(t)
    return rows == columns ? nothing : refuse_shape("the matrix", [rows, rows], t)
end

LinearAlgebra.diagm(x::MFVector) = LinearAlgebra.diagm(0 => x)
LinearAlgebra.diagm((k, x)::Pair{<:Integer,<:MFVector}) =
    @operation :diagm context_of(x) array(diagonal_matrix(tensor(x), raw(k)))
Base.Matrix{T}(x::Diagonal{<:Any,<:MFVector}) where {T} = Matrix{T}(Diagonal(Array(parent(x))))
LinearAlgebra.diag(x::MFMatrix, k::Integer=0) = @named :diag x[LinearAlgebra.diagind(size(x)..., k)]

function LinearAlgebra.tr(x::MFMatrix)
    @operation :tr context_of(x) check_square(tensor(x))
    return reduce_arrays(:tr, identity, +, (LinearAlgebra.diag(x),), :, NoInit())
end

function (A::Type{<:MFArray})(scaling::UniformScaling, dims::Dims{2}; device::Device=nothing)
    context = @named :MFArray resolve_device(device)
    return A(@operation :MFArray context array(tensor(context, lift(on_diagonal(context, dims..., 0)) * scaling.λ)))
end

(A::Type{<:MFArray})(scaling::UniformScaling, rows::Integer, columns::Integer; device::Device=nothing) =
    A(scaling, (Int(rows), Int(columns)); device)

function plus_scaling(op::Symbol, x::MFMatrix, factor::Number)::MFMatrix
    context = context_of(x)
    return @operation op context begin
        check_square(tensor(x))
        array(tensor(context, lift(tensor(x)) + lift(on_diagonal(context, x.sizes..., 0)) * factor))
    end
end

Base.:+(x::MFMatrix, scaling::UniformScaling) = plus_scaling(:+, x, scaling.λ)
Base.:-(scaling::UniformScaling, x::MFMatrix) = plus_scaling(:-, -x, scaling.λ)
Base.:(==)(x::MFMatrix, scaling::UniformScaling) = x.sizes[1] == x.sizes[2] && iszero(x - scaling)
Base.copyto!(x::MFMatrix, scaling::UniformScaling) = copyto!(x, typeof(x)(scaling, size(x); device=context_of(x)))
Base.one(x::MFMatrix) = MFArray{eltype(x)}(plus_scaling(:one, zero(x), true))
Base.oneunit(x::MFMatrix) = one(x)

# The upper triangle of a matrix is the lower one of its transpose.
for (name, mirrored) in ((:triu, :mf_tril), (:tril, :mf_triu))
    @eval begin
        function LinearAlgebra.$name(x::MFMatrix, k::Integer=0)::typeof(x)
            context = context_of(x)
            return @operation $(QuoteNode(name)) context array(@tensor context $mirrored(tensor(x), raw(-k)))
        end
        LinearAlgebra.$(Symbol(name, :!))(x::MFMatrix, k::Integer=0) = copyto!(x, LinearAlgebra.$name(x, k))
        LinearAlgebra.$(Symbol(:is, name))(x::MFMatrix, k::Integer=0) = x == LinearAlgebra.$name(x, k)
    end
end

LinearAlgebra.issymmetric(x::MFMatrix) = x == transpose(x)
LinearAlgebra.ishermitian(x::MFMatrix) = x == x'
LinearAlgebra.isdiag(x::MFMatrix) = LinearAlgebra.istriu(x) & LinearAlgebra.istril(x)

plain_norm(t::Tensor, p::Real)::Tensor = reduced(C.MF_NORM, flattened(t), [1], false, nothing, 0.0, Float64(p))

"Where the powers overflowed or underflowed, and that can be seen, it is found again from scaled elements."
function LinearAlgebra.norm(x::MFArray, p::Real=2)
    context = context_of(x)
    isempty(x) && return zero(real(float_type(eltype(x))))
    result = @operation :norm context scalar(plain_norm(floating(tensor(x)), p))
    (result isa Base.IEEEFloat && 1 < p < Inf) || return result
    floatmin(result) / eps(typeof(result)) < result^p < Inf && return result
    largest = LinearAlgebra.norm(x, Inf)
    (iszero(largest) || !isfinite(largest)) && return largest
    return largest * @operation :norm context item(plain_norm(tensor(context, lift(tensor(x)) / largest), p))
end

LinearAlgebra.normalize(x::MFArray, p::Real=2) = x ./ LinearAlgebra.norm(x, p)
LinearAlgebra.normalize!(x::MFArray, p::Real=2) = x ./= LinearAlgebra.norm(x, p)

function LinearAlgebra.opnorm(x::MFMatrix, p::Real=2)
    p in (1, Inf) || @named :opnorm unsupported("only p = 1 and p = Inf run on a device; copy the matrix with Array(x)")
    return maximum(sum(float ∘ abs, x; dims=p == 1 ? 1 : 2); init=false)
end

LinearAlgebra.lmul!(factor::Number, x::MFArray) = x .= factor .* x
LinearAlgebra.rmul!(x::MFArray, factor::Number) = x .= x .* factor
LinearAlgebra.ldiv!(divisor::Number, x::MFArray) = x .= divisor .\ x
LinearAlgebra.rdiv!(x::MFArray, divisor::Number) = x ./= divisor

LinearAlgebra.axpy!(a::Number, x::MFArray, y::MFArray) = LinearAlgebra.axpby!(a, x, true, y)

function LinearAlgebra.axpby!(a::Number, x::MFArray, b::Number, y::MFArray)
    return @named :axpby! y .= a .* reshape(x, own_sizes(y)) .+ b .* y
end

function LinearAlgebra.cross(a::MFVector, b::MFVector)
    for x in (a, b)
        x.sizes == [3] || @operation :cross context_of(x) refuse_shape("a vector", [3], tensor(x))
    end
    return circshift(a, -1) .* circshift(b, 1) .- circshift(a, 1) .* circshift(b, -1)
end

refuse_factorization(op::Symbol) =
    @named op unsupported("there are no factorizations on a device; copy the matrix with Array(x)")

for name in (:inv, :pinv, :det, :logdet, :logabsdet, :lu, :qr, :cholesky, :svd, :svdvals, :eigen, :eigvals, :eigvecs,
             :schur, :factorize, :rank, :nullspace, :cond, :exp, :log, :sqrt)
    @eval LinearAlgebra.$name(::MFMatrix; options...) = refuse_factorization($(QuoteNode(name)))
end

Base.:\(::MFMatrix, ::AbstractVecOrMat) = refuse_factorization(:\)

# A row goes to these as the matrix that it stands for.
for f in (:(Base.reverse), :(Base.cumsum), :(Base.cumprod), :(Base.sort), :(Base.diff))
    @eval $f(x::Wrapped; options...) = $f(unwrapped(x); options...)
end

Base.permutedims(x::Wrapped) = permutedims(unwrapped(x))
Base.permutedims(x::Wrapped, order) = permutedims(unwrapped(x), order)

for Wrapper in (Adjoint, Transpose)
    @eval LinearAlgebra.norm(x::$Wrapper{<:Any,<:MFArray}, p::Real=2) = LinearAlgebra.norm(parent(x), p)
end
