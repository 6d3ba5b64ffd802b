# Every file, or those named by the arguments, on the default device.
include("support.jl")

const FILES = ["arrays", "indexing", "broadcast", "reductions", "linear_algebra", "nn", "gradients", "compile",
               "runtime", "files", "package"]

# So a function that fell back on Base's loops fails on the CPU too.
Moonfuse.allowscalar(false)

@testset "Moonfuse on $(Moonfuse.device())" verbose = true begin
    @testset "$file" for file in (isempty(ARGS) ? FILES : ARGS)
        include("$file.jl")
    end
    counts = Test.get_test_counts(Test.get_testset())
    println("$(counts.cumulative_passes) passed, $(counts.cumulative_fails + counts.cumulative_errors) failed")
end
