include(joinpath(pkgdir(Moonfuse), "gen", "declarations.jl"))

@testset "the declarations match moonfuse.h" begin
    @test Declarations.is_current()
    @test pkgversion(Moonfuse) == VersionNumber(unsafe_string(Moonfuse.C.mf_version()))
end

@testset "methods and names" begin
    @test isempty(detect_ambiguities(Moonfuse; recursive=true))
    @test isempty(detect_unbound_args(Moonfuse; recursive=true))
    @test all(name -> isdefined(Moonfuse, name), names(Moonfuse))
    @test isempty(Docs.undocumented_names(Moonfuse))
    manual = read(joinpath(CHECKOUT, "docs", "julia.md"), String)
    @test isempty(filter(name -> !occursin(Regex("\\Q$name\\E(?![\\w!])"), manual), names(Moonfuse)))
end

@testset "lines have at most 120 columns" begin
    for folder in ("src", "gen", "test"), path in readdir(joinpath(pkgdir(Moonfuse), folder); join=true)
        basename(path) == "declarations.jl" && folder == "src" && continue
        @test isempty(["$path:$i" for (i, line) in enumerate(eachline(path)) if length(line) > 120])
    end
end
