include(joinpath(pkgdir(Moonfuse), "gen", "declarations.jl"))

@testset "the declarations match moonfuse.h" begin
    @test Declarations.is_current()
    @test pkgversion(Moonfuse) == VersionNumber(unsafe_string(Moonfuse.C.mf_version()))
end

"The globals that lowered code uses. A misspelt one would fail only when its line ran."
function globals_in(code, found::Set{GlobalRef}=Set{GlobalRef}())::Set{GlobalRef}
    code isa GlobalRef && push!(found, code)
    code isa Core.CodeInfo && foreach(statement -> globals_in(statement, found), code.code)
    code isa Expr && foreach(argument -> globals_in(argument, found), code.args)
    code isa Core.ReturnNode && isdefined(code, :val) && globals_in(code.val, found)
    code isa Core.GotoIfNot && globals_in(code.cond, found)
    return found
end

@testset "every global is defined" begin
    used = Set{GlobalRef}()
    Base.visit(Core.methodtable) do method
        Base.moduleroot(method.module) === Moonfuse && globals_in(Base.uncompressed_ast(method), used)
    end
    @test GlobalRef(Moonfuse, :context_of) in used
    @test isempty(filter(name -> !isdefined(name.mod, name.name), used))
end

@testset "finding the library" begin
    "What a copy of the package's loader finds from `folder`, in an environment with only these settings."
    function located(folder::String, settings::Pair...)::String
        loader = joinpath(mkpath(joinpath(folder, "src")), "library.jl")
        cp(joinpath(pkgdir(Moonfuse), "src", "library.jl"), loader; force=true)
        touch(joinpath(folder, "src", "declarations.jl"))
        return withenv("MOONFUSE_LIBRARY" => nothing, "MOONFUSE_BUILD_DIR" => nothing, "PATH" => "", settings...) do
            @invokelatest getglobal(Base.include(Module(), loader), :library)
        end
    end
    function place(folder::String)::String
        path = joinpath(mkpath(folder), Moonfuse.C.FILE)
        symlink(realpath(Moonfuse.C.library), path)
        return path
    end
    mktempdir() do folder
        prefix, checkout, elsewhere = (joinpath(realpath(folder), name) for name in ("usr", "checkout", "a/b/c/d"))
        installed, built = place(joinpath(prefix, "lib")), place(joinpath(checkout, "build", ".libs"))
        chmod(touch(joinpath(mkpath(joinpath(prefix, "bin")), "moonfuse")), 0o755)
        @test located(joinpath(checkout, "julia")) == built
        @test located(joinpath(prefix, "share", "moonfuse", "julia")) == installed
        @test located(elsewhere, "PATH" => joinpath(prefix, "bin")) == installed
        @test located(elsewhere, "MOONFUSE_BUILD_DIR" => joinpath(checkout, "build")) == built
        @test located(joinpath(checkout, "julia"), "MOONFUSE_LIBRARY" => installed) == installed
        @test_throws "set MOONFUSE_LIBRARY" located(elsewhere, "MOONFUSE_LIBRARY" => joinpath(folder, "absent.so"))
    end
end

@testset "methods and names" begin
    # It is not, if one of its methods overwrites another.
    @test Base.isprecompiled(Base.PkgId(Moonfuse))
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
