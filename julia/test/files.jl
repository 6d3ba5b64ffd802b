"Runs Lua with the checkout's command, in the current folder."
lua(arguments::String...)::String = read(`$MOONFUSE $arguments`, String)

const MOONFUSE = get(ENV, "MOONFUSE_COMMAND", joinpath(dirname(dirname(Moonfuse.C.library)), "bin", "moonfuse"))

in_new_folder(f, title::String) = @testset "$title" begin
    mktempdir(folder -> cd(f, folder))
end

in_new_folder("a file means the same array as in Lua") do
    a = reshape(Float32.(1:24), 2, 3, 4)
    Moonfuse.save("a.npy", MFArray(a))
    lua("-e", "mf.save('b.npy', {{1, 2, 3}, {4, 5, 6}})")
    @test lua("-e", "local a = mf.load 'a.npy' print(#a, a[2][3][1], a[1][2][4])") ==
          "2\t$(Int(a[2, 3, 1]))\t$(Int(a[1, 2, 4]))\n"
    @test agrees(Moonfuse.load("b.npy"), Float32[1 2 3; 4 5 6])
    @test agrees(Moonfuse.load("b.npy"; reverse_axes=true, eltype=Float64), Float64[1 4; 2 5; 3 6])
end

in_new_folder("formats") do
    m = MFArray([1 2.5 3; 4 5 6])
    for (path, options) in (("m.safetensors", ()), ("m.npz", (compress=true,)))
        Moonfuse.save(path, (layers=[(w=m,)], step=3); options...)
        @test Moonfuse.load(path) == Dict("layers.1.w" => m, "step" => fill(3))
        @test Moonfuse.load(path; nested=true)["layers"]["1"]["w"] == m
    end
    Moonfuse.save("m.csv", m; columns=[:a, :b, :c])
    @test read("m.csv", String) == "a,b,c\n1,2.5,3\n4,5,6\n"
    @test Moonfuse.load("m.csv"; columns=["c", 1], names=true) == ([3 1; 6 4], ["c", "a"])
    picture = samples(UInt8, 5, 6, 3)
    Moonfuse.save("p.png", picture)
    @test agrees(Moonfuse.load("p.png"), picture)
    @test fails(() -> Moonfuse.save("p.png", Moonfuse.zeros(5, 6, 7)), :SHAPE_MISMATCH; op="save", actual=(5, 6, 7))
    @test fails(() -> Moonfuse.load("absent.npy"), :IO_ERROR; op="load", path="absent.npy", errno=2)
    @test fails(() -> Moonfuse.load("a\0.npy"), :INVALID_ARGUMENT)
    @test fails(() -> Moonfuse.save("m.npz", m), :INVALID_ARGUMENT)
end

in_new_folder("Gray-Scott gives the field of the Lua example") do
    example = Module()
    Base.include(example, joinpath(CHECKOUT, "examples", "gray_scott.jl"))
    field = redirect_stdout(() -> @invokelatest(example.main(["44", "30", "julia.png"])), devnull)
    lua("-e", "mf.plot.image = function(v) mf.save('v.npy', v) end", joinpath(CHECKOUT, "examples", "gray_scott.lua"),
        "44", "30", "lua.png")
    @test field == Moonfuse.load("v.npy") && maximum(field) > 0.1
    @test Moonfuse.load("julia.png") == Moonfuse.load("lua.png")
end

in_new_folder("the manual runs, and gives what it shows") do
    page, manual = Module(), read(joinpath(CHECKOUT, "docs", "julia.md"), String)
    for block in eachmatch(r"```julia\n(.*?)```"s, manual)
        checked = replace(block[1], r"^(.*\S) +# → (.*)$"m => s"Main.@test string(\1) == raw\"\"\"\2\"\"\"")
        include_string(page, checked, "julia.md")
    end
end
