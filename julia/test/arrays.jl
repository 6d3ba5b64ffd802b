@testset "round trips" begin
    for T in (Bool, UInt8, UInt16, UInt32, UInt64, Int8, Int16, Int32, Int64, Float16, Float32, Float64, ComplexF32,
              ComplexF64)
        a = samples(T, 2, 3)
        @test MFArray(a) isa MFMatrix{T} && Array(MFArray(a)) == a
    end
    for a in (fill(2.5), Float32[], zeros(0, 3), samples(Float32, 2, 3, 4), trues(3), 1:2:9, 0:0.25:1, [1 2; 3 4]')
        @test agrees(MFArray(a), collect(a))
    end
    @test MFArray{Float32}([1 // 2, 3]) == MFVector{Float32}([0.5, 3]) == convert(MFArray, Float32[0.5, 3])
    @test agrees(MFArray(Real[1, 2.5]), [1, 2.5])
    @test agrees(Array{Float64}(MFArray([1, 2])), [1.0, 2.0])
    @test agrees(Float32.(MFArray{Core.BFloat16}([1.5, 257]) .* 2), Float32[3, 512])
    @test agrees(MFArray{Int8}(undef, 2, 3), zeros(Int8, 2, 3))
    @test agrees((Moonfuse.zeros(2), Moonfuse.ones(Int, (1, 2)), Moonfuse.fill(2.5, 2)),
                 (zeros(Float32, 2), [1 1], [2.5, 2.5]))
    @test agrees(MFMatrix{Float32}(2I, 2, 3), Float32[2 0 0; 0 2 0])
    @test fails(() -> MFArray(["a"]), :TYPE_MISMATCH; op="MFArray", actual="String")
    @test fails(() -> MFArray{Int}([1.5]), :INTEGER_CONVERSION, "Int64 cannot hold 1.5"; value=1.5)
    @test fails(() -> MFVector([1 2]), :RANK_MISMATCH; expected=1, actual=2)
    @test fails(() -> Moonfuse.zeros(2, -3), :INVALID_DIMENSION, "(2, -3)"; op="zeros", dim=-3)
    @test fails(() -> Moonfuse.zeros(ntuple(_ -> 1, 9)), :LIMIT_EXCEEDED; limit=8)
end

@testset "the interface" begin
    @same (a=samples(Float32, 5, 6), b=samples(Float32, 5, 6; seed=2)) begin
        (size(a), size(a, 2), size(a, 3), length(a), ndims(a), lastindex(a), isempty(a), sizeof(a),
         axes(a) == (1:5, 1:6))
        (size(similar(a, Int, 2, 3)), eltype(similar(a, Int)), size(similar(a, (4,))))
        zero(a)
        fill!(a, 2)
        (a == copy(a), a == b, a == vec(a), a == collect(a), collect(a) == a, isequal(a ./ 0 .* 0, a ./ 0 .* 0), a != b)
        (a ≈ a .+ 1.0f-7, a ≈ b, a ≈ collect(a), isapprox(a, b; atol=100), a ./ 0 ≈ a ./ 0)
        hash(a)
        (first(a), last(a), only(a[2:2]))
        copyto!(a, b)
        copyto!(a, 3, b, 2, 7)
        copyto!(a, 1:8)
        copy!(a, b)
        copyto!(zeros(40), 2, a) == copyto!(zeros(40), 2, collect(a))
        copyto!(zeros(Float32, 30), a) == vec(collect(a))
    end
    x = MFArray([1 2; 3 4])
    @test sprint(show, x) == "[1 2; 3 4]"
    @test repr("text/plain", x) == "2×2 MFMatrix{Int64} on $(Moonfuse.device()):\n 1  2\n 3  4"
    @test occursin("1  2", repr("text/plain", MFArray([1, 2])'))
    @test fails(() -> copyto!(x, 1:5), :INDEX_OUT_OF_BOUNDS; op="copyto!", index=5, size=4)
    @test fails(() -> copyto!(zeros(3), x), :INDEX_OUT_OF_BOUNDS; index=4, size=3)
    @test fails(() -> fill!(x, 0.5), :INTEGER_CONVERSION; op="fill!")
    @test @inferred(size(x)) == (2, 2) && @inferred(copy(x)) == x && @inferred(broadcast(/, x, 2)) == [0.5 1; 1.5 2]
end

@testset "mutation and aliasing" begin
    @same (a=samples(Float32, 5, 6), z=samples(ComplexF32, 5, 6)) begin
        (b = a; b .= 0; a)
        (b = copy(a); b .= 0; a)
        (b = a .+ 1; a .= 0; b)
        (b = a[:, 2]; b .= 0; a)
        (b = view(a, :, 2); b .= 0; a)
        (b = view(a, 2:4, 5:-2:1); a .*= 2; b)
        (view(view(a, 2:5, :), 2, 2:4) .= 7; a)
        (view(a, [3, 1], [2, 6]) .= [1 2; 3 4]; a)
        (reshape(a, 3, 10)[2, :] .= 7; a)
        (b = vec(a); a[2, :] .= 7; b)
        (a'[2, :] .= 7; a)
        (z' .= 1 + 2im; z)
        (vec(a)' .= (1:30)'; a)
        (dropdims(view(a, :, 2:2); dims=2) .= 1; a)
        (PermutedDimsArray(a, (2, 1))[1:2, :] .= 1; a)
        (foreach(column -> column .-= sum(column), eachcol(a)); a)
        (selectdim(a, 1, 2) .= 3; a)
        (@views a[2:end, :] .= a[1:end-1, :]; a)
        (b = deepcopy((a, vec(a))); b[1] .= 0; (a, b[2]))
    end scale = 8
end

@testset "movement" begin
    @same (a=samples(Float32, 5, 6), c=samples(Float32, 5, 6, 7), v=samples(Float32, 5), n=samples(Int, 5, 6)) begin
        reshape(c, 7, :)
        reshape(a, (:, 2, 3))
        vec(c)
        permutedims(c, (3, 1, 2))
        permutedims(a)
        permutedims(v)
        transpose(a)
        copy(v')
        reverse(a)
        reverse(c; dims=(1, 3))
        rotl90(a)
        rotr90(a)
        circshift(a, 2)
        circshift(a, (-1, 2))
        repeat(a, 2, 3)
        repeat(v; inner=(2, 2), outer=2)
        diff(v)
        diff(a; dims=2)
        vcat(a, n)
        hcat(a, v)
        [v; 1; [2, 3]]
        [0; v]
        [a v; v' 1 2]
        [v v; v v]
        cat(a, a; dims=3)
        [a;;; 2a]
        [v 2v; 3v 4v;;; 5v 6v; 7v 8v]
        reverse(v, 2, 4)
        (v'[1:1, :], v'[[1, 1], 2], setindex!(copy(v)', [5, 6], 1:2), setindex!(copy(v)', [5, 6], 1, 2:3))
        (copyto!(view(zeros(99), 2:50), v) == [collect(v); zeros(49 - length(v))], copyto!(falses(99), v .> 0) |> sum)
        (reverse(v'), permutedims(v'), v'[1, 2:3], norm(v'))
        copyto!(a, CartesianIndices((1:2, 1:3)), a, CartesianIndices((2:3, 2:4)))
        cat(a, v, a; dims=(1, 2))
        reduce(hcat, [v, v, v])
        stack([a, a])
        stack((v, v); dims=1)
    end
    x = MFArray([1 2; 3 4])
    @test Moonfuse.pad(x, ((1, 0), 1); value=9) == [9 9 9 9; 9 1 2 9; 9 3 4 9]
    @test Moonfuse.pad(x, (0, (0, 1)); mode=:wrap) == [1 2 1; 3 4 3]
end

@testset "printing a large array fetches only what is shown" begin
    after_summary(text) = text[findfirst('\n', text):end]
    context = IOContext(devnull, :limit => true, :displaysize => (12, 30))
    for dims in ((100,), (40, 70), (3, 70), (2, 2, 25))
        a = samples(Int, dims...)
        @test repr(MFArray(a); context) == repr(a; context)
        @test after_summary(repr("text/plain", MFArray(a); context)) == after_summary(repr("text/plain", a; context))
    end
    @test repr(Moonfuse.zeros(10^6, 10^6); context) == repr(zeros(Float32, 30, 30); context)
end

@testset "streams" begin
    a, stream = samples(Float32, 5, 6), IOBuffer()
    @test write(stream, MFArray(a)') == sizeof(a)
    @test read!(seekstart(stream), Moonfuse.zeros(6, 5)) == a'
    serialize(seekstart(stream), (weights=MFArray(a), column=view(MFArray(a), :, 2)))
    restored = deserialize(seekstart(stream))
    @test restored isa @NamedTuple{weights::MFMatrix{Float32}, column::MFVector{Float32}}
    @test restored == (weights=a, column=a[:, 2])
end

@testset "an array keeps its size" begin
    @test fails(() -> push!(MFVector{Int}(), 1), :UNSUPPORTED, "vcat")
    @test fails(() -> MFArray{Int}(undef, -1), :INVALID_DIMENSION; op="MFArray")
end
