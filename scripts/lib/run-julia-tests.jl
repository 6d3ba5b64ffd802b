# Runs `Pkg.test` for scripts/test, in an environment of its own and with no registry. It prints the output only if a
# test fails, and ends with their count.
using Pkg

const PACKAGE = normpath(@__DIR__, "..", "..", "julia")

# Nearly all of this code runs once, so compiling it would take most of the time.
const OPTIONS = ["--threads=2", "--compile=min", "--optimize=0", "--check-bounds=auto", "--depwarn=error"]

"Pkg downloads a registry unless it has one, even offline. The standard library needs none, so an empty one serves."
function add_empty_registry()::Nothing
    depot = mktempdir()
    write(joinpath(mkpath(joinpath(depot, "registries", "Empty")), "Registry.toml"),
          "name = \"Empty\"\nuuid = \"5f0c7a0e-3b1d-4c58-9a57-0d6f2e8b41c3\"\n[packages]\n")
    push!(DEPOT_PATH, depot)
    return nothing
end

function main()::Int
    output = IOBuffer()
    succeeded = try
        add_empty_registry()
        Pkg.offline(true)
        Pkg.activate(; temp=true, io=output)
        # Julia comes with Statistics, but Pkg would look for a newer one in a registry.
        Pkg.develop([PackageSpec(; path=joinpath(Sys.STDLIB, "Statistics")), PackageSpec(; path=PACKAGE)]; io=output)
        Pkg.test("Moonfuse"; julia_args=OPTIONS, io=output)
        true
    catch caught
        showerror(output, caught)
        false
    end
    text = String(take!(output))
    succeeded || println(text)
    count = match(r"^\d+ passed, \d+ failed$"m, text)
    count === nothing || println(count.match)
    return succeeded ? 0 : 1
end

exit(main())
