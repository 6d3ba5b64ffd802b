# Custom kernels.

"""
    Kernel(name, params; body, cuda, header)

A kernel from source. `params` is a C parameter list. `body` is C that runs once for each `i` from 0 to `n - 1`, on any
device. `cuda` is source with a `__global__` function called `name`. `header` goes before both. An array is seen as
dense, column-major memory that counts from 0. See [`launch!`](@ref).
"""
mutable struct Kernel <: Opaque
    pointer::Ptr{C.mf_custom_kernel}
    const name::String
    const is_written::Vector{Bool}
end

const Source = Union{AbstractString,Nothing}

function Kernel(name::Union{AbstractString,Symbol}, params::AbstractString; body::Source=nothing, cuda::Source=nothing,
                header::Source=nothing)
    report = Report()
    pointer = @named :Kernel check(report, C.mf_custom_kernel_create(c_string("name", name), c_string("params", params),
        c_string("header", header), c_string("body", body), c_string("cuda", cuda), report))
    is_written = Bool[!occursin(r"\bconst\b.*\*", param) for param in split(params, ',')]
    # It belongs to no context, so any thread may release it.
    return finalizer(Kernel(pointer, string(name), is_written)) do kernel
        C.mf_custom_kernel_release(kernel.pointer)
        kernel.pointer = C_NULL
    end
end

Base.unsafe_convert(::Type{Ptr{C.mf_custom_kernel}}, kernel::Kernel) = kernel.pointer
Base.deepcopy_internal(kernel::Kernel, ::IdDict) = kernel
Base.show(io::IO, kernel::Kernel) = print(io, "Moonfuse.Kernel(", repr(kernel.name), ")")

function scalar_argument(context::Context, given::Number)::Tensor
    x = folded(given)
    is_traced(x) || return literal(context, x)
    terms = formula(context, x)
    terms === nothing && current_tracing() === nothing && return literal(context, value(x))
    terms === nothing &&
        unsupported("a kernel's scalar must be a formula in the function's numbers; pass any other in an array")
    return terms
end

function launch(kernel::Kernel, extent::Union{Integer,Ref{C.mf_geometry}}, arguments::Tuple, device::Device)::Nothing
    context = @named :launch! device === nothing ? context_of(arguments) : resolve_device(device)
    @operation :launch! context begin
        copies, written = IdDict{MFArray,Tensor}(), Pair{MFArray,Tensor}[]
        list = C.mf_argument[]
        for (i, given) in enumerate(arguments)
            if given isa AbstractArray && get(kernel.is_written, i, false)
                given isa MFArray || reject("argument $i", given, "an MFArray, to be written")
                local_tensor(context, written_storage(given))
                t = isempty(given.steps) ? given.storage : get!(() -> duplicate(tensor(given)), copies, given)
                isempty(given.steps) || push!(written, given => t)
            else
                t = given isa Number ? scalar_argument(context, given) : tensor(context, given)
            end
            push!(list, C.mf_argument(address(t), C_NULL, 0))
        end
        if extent isa Integer
            @check context mf_custom_kernel_launch(context, kernel, raw(extent), list, length(list), C_NULL)
        else
            @check context mf_custom_kernel_launch_grid(context, kernel, extent, list, length(list), C_NULL)
        end
        foreach(((x, t),) -> overwrite(x, t), written)
    end
end

function triple(param::String, given)::NTuple{3,Int}
    sizes = raws(param, given)
    length(sizes) in 1:3 || reject(param, given, "one to three sizes")
    return (sizes[1], get(sizes, 2, 1), get(sizes, 3, 1))
end

"""
    launch!(kernel, arguments...; n)
    launch!(kernel, arguments...; grid, block, shared=0)

Runs a [`Kernel`](@ref)'s body `n` times, or its CUDA on a grid. Arrays given for pointers that are not `const` are
written. **Nothing checks that a kernel stays within its arguments.**
"""
function launch!(kernel::Kernel, arguments...; n::Union{Integer,Nothing}=nothing, grid=nothing, block=nothing,
                 shared::Integer=0, device::Device=nothing)::Nothing
    extent = @named :launch! if n === grid === nothing
        reject("n", n, "how many times to run the body, unless there is a grid")
    elseif n === nothing
        Ref(C.mf_geometry(triple("grid", grid), triple("block", block), raw(shared)))
    elseif grid === block === nothing && shared == 0
        n
    else
        fail(:CONFLICTING_OPTIONS, "n runs the body and a grid the CUDA; give one", :options => "n, grid")
    end
    return launch(kernel, extent, arguments, device)
end

"""
    prepare!(kernel; device)

Compiles now what the first launch on the device would.
"""
function prepare!(kernel::Kernel; device::Device=nothing)::Kernel
    context = @named :prepare! resolve_device(device)
    @operation :prepare! context @check context mf_custom_kernel_prepare(context, kernel)
    return kernel
end
