# Gray-Scott reaction-diffusion: two chemicals on a torus grow into spots, stripes and mazes.
# Each step is plain array arithmetic, which runs as one kernel. The field is that of gray_scott.lua, bit for bit.
#
# usage: julia --project=julia examples/gray_scott.jl [SIZE [STEPS [OUTPUT.png]]]
using Moonfuse
using Statistics: mean

const DIFFUSION_U, DIFFUSION_V, FEED = 0.23f0, 0.115f0, 0.037f0

# A trace of v is added everywhere. Left to die out it would turn subnormal, which processors are slow at.
const TRACE = 1.0f-12

const PALETTE = Float32[0.02 0.03 0.12; 0.05 0.17 0.35; 0.07 0.55 0.60; 0.98 0.72 0.30; 1.00 0.97 0.85]

const Field = MFMatrix{Float32}

"The rate at which v dies varies over the plane: holes in the middle, then mazes, then spots."
function kill_rate(n::Int)::Field
    wave = cos.(MFArray(0:n-1) .* Float32(2π / n))
    return 0.0618f0 .+ 0.0016f0 .* (wave .+ wave')
end

laplacian(z::Field)::Field =
    circshift(z, (1, 0)) .+ circshift(z, (-1, 0)) .+ circshift(z, (0, 1)) .+ circshift(z, (0, -1)) .- 4 .* z

function react(u::Field, v::Field, kill::Field)::Tuple{Field,Field}
    reaction = u .* v .* v
    return (u .+ DIFFUSION_U .* laplacian(u) .- reaction .+ FEED .* (1 .- u),
            v .+ DIFFUSION_V .* laplacian(v) .+ reaction .- (FEED .+ kill) .* v .+ TRACE)
end

"Random numbers fill an array in memory order, and Lua's arrays are row-major."
random_by_rows(n::Int)::Field = permutedims(Moonfuse.rand(n, n))

"A plane of u, with square drops of v in the middle and at random."
function initial_state(n::Int)::Tuple{Field,Field}
    Moonfuse.seed!(1)
    cell, cells = cld.(1:n, 8), cld(n, 8)
    drops = Float32.(random_by_rows(cells) .< 0.012f0)
    middle = cld(cells, 2)
    drops[middle:middle, middle] .= 1
    drops = drops[cell, cell]
    strengths = min.(0.2f0 .+ 0.1f0 .* random_by_rows(n), prevfloat(0.3f0))
    return (1 .- 0.5f0 .* drops, drops .* strengths)
end

"Colours levels from 0 to 1, as (height, width, 3)."
function colour(level::Field)::MFArray{Float32,3}
    palette = MFArray(PALETTE)
    position = 1 .+ clamp.(level, 0, 0.999f0) .* (size(palette, 1) - 1)
    below, blend = floor.(Int, position), mod.(position, 1)
    return (1 .- blend) .* palette[below, :] .+ blend .* palette[below .+ 1, :]
end

function refuse(reason::String)
    println(stderr, reason, "\nusage: gray_scott.jl [SIZE [STEPS [OUTPUT.png]]]")
    exit(2)
end

function whole_number(text::String, name::String, least::Int)::Int
    number = tryparse(Int, text)
    number !== nothing && number >= least || refuse("$name must be a whole number from $least, unlike '$text'")
    return number
end

function main(arguments::Vector{String})::Field
    length(arguments) <= 3 || refuse("too many arguments")
    n = whole_number(get(arguments, 1, "1024"), "SIZE", 16)
    steps = whole_number(get(arguments, 2, "5000"), "STEPS", 1)
    output = get(arguments, 3, "gray_scott.png")
    endswith(output, ".png") || refuse("OUTPUT must end in .png, unlike '$output'")

    # The first step compiles the kernel, so it runs before the clock starts.
    u, v, kill = Moonfuse.evaluate(initial_state(n)..., kill_rate(n))
    step! = compile(function (u, v)
        next_u, next_v = react(u, v, kill)
        u .= next_u
        v .= next_v
        return nothing
    end)
    Moonfuse.prepare!(step!, u, v)

    seconds = @elapsed begin
        foreach(_ -> step!(u, v), 1:steps)
        Moonfuse.synchronize()
    end

    Moonfuse.save(output, colour(v ./ 0.38f0))
    println("$steps steps of $n x $n on $(Moonfuse.device()): $(round(Int, steps / seconds)) steps/s")
    println("v peaks at $(round(maximum(v); digits=3)) and covers $(round(100mean(v .> 0.1f0); digits=1))% of the plane")
    println("wrote $output")
    return v
end

abspath(PROGRAM_FILE) == (@__FILE__) && main(ARGS)
