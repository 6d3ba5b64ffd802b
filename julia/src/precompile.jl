# Runs the common operations while the package is precompiled, which takes seconds off their first calls.

function exercise(T::Type)::Nothing
    x, v = MFArray(T[1 2; 3 4]), MFArray(T[1, 2])
    y = @. ifelse(x > 1, sin(x) * 2 + v, -x^2 / 3)
    y .= max.(y, 0) .- x
    y[:, 1] = v
    y[y.>0] .= 0
    view(y, :, 2) .*= 2
    evaluate(x * y', x * v, x + y, sum(y; dims=1), y[[2, 1], :], circshift(y, (1, 0)), vcat(x, y), rand(T, 2, 2))
    (sum(y), maximum(abs, y), Statistics.mean(y), y[1, 2], Array(vec(y)), x == y, x ≈ y, repr("text/plain", y))
    withgradient(p -> sum(abs2, relu.(p.w * v)), (w=x,))
    step = compile((a, dt) -> (a .+= a .* dt; sum(a)))
    foreach(_ -> step(y, one(T)), 1:2)
    reset!(step)
    try
        x * zeros(T, 3, 3)
    catch caught
        caught isa MoonfuseError || rethrow()
    end
    return nothing
end

function precompile_operations()::Nothing
    path = C.locate()
    # The library may be built later, and `using` then looks for it again.
    C.Libdl.dlopen(path; throw_error=false) === nothing && return nothing
    C.library = path
    context = Context("cpu"; threads=1, jit=:off)
    try
        device!(() -> foreach(exercise, (Float32, Float64)), context)
    finally
        close(context)
        # No pointer may reach the cache.
        empty!(REGISTRY.by_name)
        @atomic REGISTRY.contexts = Context[]
        @atomic REGISTRY.default = nothing
        C.library = C.FILE
    end
    return nothing
end

Base.generating_output() && precompile_operations()
