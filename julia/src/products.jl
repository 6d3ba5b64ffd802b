# Matrix products. The transpose of a product is the product of the transposes, so C is given the factors swapped.

"The factors in the type of Base's product, in which Bool counts."
function factors(context::Context, operands)::Vector{Tensor}
    return Tensor[eltype(t) === Bool ? cast(t, Int) : t for t in promoted(context, operands)]
end

matmul(a::Tensor, b::Tensor)::Tensor = @tensor a.context mf_matmul(b, a)

function product(context::Context, a::AbstractArray, b::AbstractArray)::Tensor
    left, right = factors(context, (a, b))
    return matmul(padded(left, 2), right)
end

function multiply(op::Symbol, a::AbstractArray, b::AbstractArray)::MFArray
    context = context_of(a, b)
    return @operation op context array(product(context, a, b))
end

const Row{V} = Union{Adjoint{<:Any,<:V},Transpose{<:Any,<:V}}
const HostMatrix = Union{Matrix,BitMatrix,SubArray{<:Any,2,<:Array},Row{Matrix}}
const HostVector = Union{Vector,BitVector,SubArray{<:Any,1,<:Array},AbstractRange}
const DeviceMatrix = Union{MFMatrix,Row{MFMatrix}}

for (A, B) in ((DeviceMatrix, DeviceMatrix), (DeviceMatrix, HostMatrix), (HostMatrix, DeviceMatrix),
               (DeviceMatrix, MFVector), (DeviceMatrix, HostVector), (HostMatrix, MFVector), (MFVector, MFMatrix))
    @eval Base.:*(a::$A, b::$B) = multiply(:*, a, b)::MFArray{<:Any,ndims(b)}
end

function row_by_column(row::Wrapped, x::MFVector)::Number
    context = context_of(row, x)
    return @operation :* context scalar(reshaped(product(context, row, x), Int[]))
end

Base.:*(row::Transpose{T,<:MFVector}, x::MFVector{T}) where {T<:Real} = row_by_column(row, x)

for V in (Adjoint{<:Number,<:MFVector}, Transpose{<:Number,<:MFVector})
    @eval Base.:*(row::$V, x::MFVector) = row_by_column(row, x)
    @eval function Base.:*(row::$V, x::MFMatrix)
        turn = LinearAlgebra.wrapperop(row)
        return turn(vec(turn(multiply(:*, row, x))))
    end
end

"A diagonal factor scales rows or columns. C checks the sizes, with a matrix that is never computed."
function diagonal_product(context::Context, f, a::AbstractArray, b::AbstractArray)::Tensor
    outline(x) = constant(context, 0, Int, x isa MFArray ? x.sizes : Int[size(x)...])
    matmul(outline(a), outline(b))
    scale = tensor(context, parent(a isa Diagonal ? a : b))
    return tensor(context, a isa Diagonal ? f(lift(scale), lift(tensor(context, b))) :
                           f(lift(tensor(context, a)), lift(reshaped(scale, [1, numel(scale)]))))
end

function scaled_by_diagonal(op::Symbol, f, a::AbstractArray, b::AbstractArray)::MFArray
    context = context_of(a, b)
    return @operation op context array(diagonal_product(context, f, a, b))
end

Base.:*(a::Diagonal, b::MFMatrix) = scaled_by_diagonal(:*, *, a, b)
Base.:*(a::Diagonal, b::MFVector) = scaled_by_diagonal(:*, *, a, b)
Base.:*(a::MFMatrix, b::Diagonal) = scaled_by_diagonal(:*, *, a, b)

for Kind in (LinearAlgebra.UpperTriangular, LinearAlgebra.LowerTriangular, LinearAlgebra.Symmetric,
             LinearAlgebra.Hermitian), Other in (MFVector, MFMatrix)
    @eval Base.:*(a::$Kind{<:Any,<:MFMatrix}, b::$Other) = multiply(:*, a, b)
    @eval Base.:*(a::$Other, b::$Kind{<:Any,<:MFMatrix}) = multiply(:*, a, b)
end

"As in BLAS, a `beta` of 0 ignores what `target` held."
function multiply_into(target::MFArray, a::AbstractArray, b::AbstractArray, alpha::Number, beta::Number)::MFArray
    context = context_of(target)
    @operation :mul! context begin
        t = a isa Diagonal || b isa Diagonal ? diagonal_product(context, *, a, b) : product(context, a, b)
        rank = max(ndims(t), ndims(target))
        shape(padded(t, rank)) == shape(padded(tensor(target), rank)) ||
            refuse_shape("the target", shape(t), tensor(target))
        result = alpha === true ? lift(t) : lift(t) * alpha
        !is_traced(beta) && iszero(beta) || (result += lift(tensor(target)) * beta)
        overwrite(target, tensor(context, result))
    end
    return target
end

for (Target, Right) in ((MFMatrix, Union{AnyMFArray,HostMatrix,HostVector}), (MFVector, Union{MFVector,HostVector}))
    @eval LinearAlgebra.mul!(target::$Target, a::Union{MFVecOrMat,Wrapped,HostMatrix}, b::$Right, alpha::Number,
                             beta::Number) =
        multiply_into(target, a, b, alpha, beta)
end

function LinearAlgebra.mul!(target::Row{MFVector}, a::Row{MFVector}, b::MFMatrix, alpha::Number, beta::Number)
    multiply_into(unwrapped(target), a, b, alpha, beta)
    return target
end

for (A, B) in ((Diagonal, MFVector), (Diagonal, MFMatrix), (MFMatrix, Diagonal))
    @eval LinearAlgebra.mul!(target::$(B === MFVector ? MFVector : MFMatrix), a::$A, b::$B, alpha::Number,
                             beta::Number) =
        multiply_into(target, a, b, alpha, beta)
end

for Other in (MFVector, MFMatrix)
    @eval Base.:\(a::Diagonal, b::$Other) = scaled_by_diagonal(:\, \, a, b)
    @eval LinearAlgebra.lmul!(a::Diagonal, b::$Other) = copyto!(b, scaled_by_diagonal(:lmul!, *, a, b))
    @eval LinearAlgebra.ldiv!(a::Diagonal, b::$Other) = copyto!(b, scaled_by_diagonal(:ldiv!, \, a, b))
end

Base.:/(a::MFMatrix, b::Diagonal) = scaled_by_diagonal(:/, /, a, b)
LinearAlgebra.rmul!(a::MFMatrix, b::Diagonal) = copyto!(a, scaled_by_diagonal(:rmul!, *, a, b))
LinearAlgebra.rdiv!(a::MFMatrix, b::Diagonal) = copyto!(a, scaled_by_diagonal(:rdiv!, /, a, b))

function inner_product(a::AbstractArray, b::AbstractArray)::Number
    context = context_of(a, b)
    return @operation :dot context begin
        left, right = factors(context, (a, b))
        scalar(matmul(unary(C.MF_CONJ, flattened(left)), flattened(right)))
    end
end

for (A, B) in ((MFArray, MFArray), (MFArray, Union{Array,AbstractRange}), (Union{Array,AbstractRange}, MFArray))
    @eval LinearAlgebra.dot(a::$A, b::$B) = inner_product(a, b)
end

LinearAlgebra.dot(a::MFVector, matrix::MFMatrix, b::MFVector) = inner_product(a, multiply(:dot, matrix, b))

"""
    batched_mul(a, b)

The products of the matrices in the first two axes. The other axes broadcast.
"""
batched_mul(a::AbstractArray, b::AbstractArray)::MFArray = multiply(:batched_mul, a, b)

"""
    einsum(subscripts, arrays...)

A sum of products in NumPy's notation, such as `"ij,jk->ik"`. The result's subscripts must be given.
"""
function einsum(subscripts::AbstractString, arrays::AbstractArray...)::Union{MFArray,Number}
    context = context_of(arrays)
    return @operation :einsum context begin
        occursin("->", subscripts) || reject("subscripts", subscripts, "subscripts with \"->\" and those of the result")
        isempty(arrays) && reject("arrays", arrays, "one array or more")
        mirrored = c_string("subscripts", replace(subscripts, r"[^,>-]+" => reverse))
        t = @tensor context mf_einsum(mirrored, pointers(factors(context, arrays)), length(arrays))
        ndims(t) == 0 ? scalar(t) : array(t)
    end
end

function kronecker(a::MFArray, b::MFArray)::MFArray
    context = context_of(a)
    return @operation :kron context begin
        left, right = padded(tensor(context, a), 2), padded(tensor(context, b), 2)
        (m, n), (p, q) = shape(left), shape(right)
        t = tensor(context, lift(reshaped(left, [1, m, 1, n])) * lift(reshaped(right, [p, 1, q, 1])))
        array(reshaped(t, [combine_sizes(m, p, 0), combine_sizes(n, q, 0)][1:max(ndims(a), ndims(b))]))
    end
end

for A in (MFVector, MFMatrix), B in (MFVector, MFMatrix)
    @eval Base.kron(a::$A, b::$B) = kronecker(a, b)
end

function matrix_power(x::MFMatrix, p::Integer)::MFMatrix
    @operation :^ context_of(x) p < 0 ? unsupported("there is no inverse on a device") : check_square(tensor(x))
    return p == 0 ? one(x) : Base.power_by_squaring(x, p)
end

Base.:^(x::MFMatrix, p::Integer) = matrix_power(x, p)
Base.:^(x::MFMatrix{<:Integer}, p::Integer) = matrix_power(x, p)
