@testset "products" begin
    @same (a=samples(Float32, 5, 6), b=samples(Float32, 6, 7), v=samples(Float32, 6), s=samples(Float32, 5, 5)) begin
        a * b
        a * v
        a' * a
        a * transpose(a)
        v' * b
        (v' * v, transpose(v) * v, dot(v, v), dot(a, a), v' * b * b' * v, dot(a[:, 1], a, v))
        v * v'
        a * collect(b)
        collect(a) * v
        a * Float64.(b)
        2 * a * b
        view(a, 2:4, :) * view(b, :, 3)
        a * Diagonal(v)
        Diagonal(v) * b
        mul!(similar(a, 5, 7), a, b)
        mul!(s, a, a', 2, 3)
        mul!(fill!(similar(v, 5), NaN), a, v)
        mul!(similar(v, 7)', v', b, 2, false)
        mul!(b, Diagonal(v), copy(b), 2, 3)
        mul!(a, copy(a), Diagonal(v))
        mul!(v, Diagonal(2v), copy(v))
        (lmul!(Diagonal(v), b), rmul!(a, Diagonal(v)))
        (Diagonal(v) \ b, Diagonal(v) \ v, a / Diagonal(v))
        (ldiv!(Diagonal(v), b), rdiv!(a, Diagonal(v)))
        (UpperTriangular(s) * a, a' * LowerTriangular(s), Symmetric(s, :L) * a[:, 1])
        s^3
        s^0
        kron(a, v)
        a[:, 1:0] * b[1:0, :]
    end scale = 30
    @same (z=samples(ComplexF32, 5, 6), n=samples(Int, 5, 6), m=samples(Bool, 5, 6)) begin
        z' * z
        transpose(z) * z
        z[:, 1]' * z
        Hermitian(z[:, 1:5]) * z
        n * n'
        m * m'
    end scale = 30
    a, b = samples(Float32, 5, 6, 3), samples(Float32, 6, 7, 3)
    expected = stack(a[:, :, k] * b[:, :, k] for k in 1:3)
    @test agrees(Moonfuse.batched_mul(MFArray(a), MFArray(b)), expected; scale=30)
    @test agrees(Moonfuse.einsum("ij...,jk...->ik...", MFArray(a), MFArray(b)), expected; scale=30)
    x, y = Moonfuse.ones(2, 3), Moonfuse.ones(4, 5)
    @test fails(() -> x * y, :MATMUL_SHAPE_MISMATCH, "cannot multiply (2, 3) by (4, 5): inner sizes 3 and 4"; op="*",
                left=(2, 3), right=(4, 5))
    @test fails(() -> lmul!(Diagonal(ones(1)), x), :MATMUL_SHAPE_MISMATCH; op="lmul!", left=(1, 1), right=(2, 3))
    @test fails(() -> x * y[:, 1], :MATMUL_SHAPE_MISMATCH; left=(2, 3), right=(4,))
    @test fails(() -> mul!(y, x, x'), :SHAPE_MISMATCH; op="mul!", expected=(2, 2), actual=(4, 5))
end

@testset "other functions" begin
    @same (a=samples(Float32, 5, 6), v=samples(Float32, 5), s=samples(Float32, 5, 5)) begin
        (norm(a), norm(v, 1), norm(v, Inf), norm(v, 3), norm(v .* 1.0f30), tr(s), opnorm(a, 1))
        (issymmetric(s), issymmetric(s + s'), istriu(triu(s)), isdiag(s), s == I, s^0 == I)
        normalize(v)
        triu(a, 1)
        tril!(a)
        diag(a, 1)
        diagm(v)
        diagm(-2 => v)
        s + I
        2I - s
        s - 3I
        s .+ Diagonal(v)
        (copyto!(a, 2I), Array(Diagonal(v)) == diagm(collect(v)))
        axpy!(2, v, s[:, 1])
        rmul!(a, 2)
        cross(v[1:3], v[3:5])
    end scale = 10
    @test norm(MFArray(Float32[3e-30, 4e-30])) ≈ 5.0f-30
    for f in (inv, det, svd, exp, x -> x \ x)
        @test fails(() -> f(Moonfuse.ones(2, 2)), :UNSUPPORTED, "Array(x)")
    end
end

"The transform by its definition."
function dft(a::Array, dims)::Array{ComplexF32}
    for d in dims
        n = size(a, d)
        a = mapslices(v -> [cispi(-2j * k / n) for j in 0:n-1, k in 0:n-1] * v, a; dims=d)
    end
    return a
end

@testset "Fourier transforms" begin
    a = samples(Float32, 5, 6)
    x = MFArray(a)
    @test agrees(fft(x), dft(a, 1:2); scale=30)
    @test agrees(fft(x, 2), dft(a, 2); scale=30)
    @test agrees(rfft(x), dft(a, 1:2)[1:3, :]; scale=30)
    @test agrees(rfft(x, (2, 1)), dft(a, 1:2)[:, 1:4]; scale=30)
    @test agrees((ifft(fft(x)), bfft(fft(x, 1), 1)), (complex(a), complex(5a)); scale=30)
    @test agrees((irfft(rfft(x), 5), brfft(rfft(x, 2), 6, 2)), (a, 6a); scale=30)
    @test eltype(fft(MFArray([1, 2]))) == ComplexF64
    @test fftshift(x) == circshift(a, (2, 3)) && ifftshift(x, 1) == circshift(a, -2)
    @test agrees((fftfreq(4, 2), rfftfreq(5, 1.0f0)), ([0, 0.5, -1, -0.5], Float32[0, 0.2, 0.4]))
    @test fails(() -> irfft(rfft(x), 8), :SHAPE_MISMATCH; op="irfft", expected=(5, 6), actual=(3, 6))
    @test fails(() -> fft(x, (1, 1)), :INVALID_PERMUTATION, "(1, 1)"; axes=(1, 1))
end
