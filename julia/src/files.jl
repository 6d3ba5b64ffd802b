# load and save. A file is row-major, so giving each index its meaning in NumPy and Lua takes a transposition.

"Between a file's tensor and the array with the same indices."
mirrored(t::Tensor, reverse_axes::Bool)::Tensor = reverse_axes ? t : permuted(t, collect(ndims(t):-1:1))

function loaded(t::Tensor, reverse_axes::Bool)::MFArray
    result = mirrored(t, reverse_axes)
    run_together(t.context, [result])
    return array(result)
end

function character(param::String, given::Union{AbstractChar,Nothing})::Cchar
    return given === nothing ? 0 : isascii(given) ? Cchar(given) : reject(param, string(given), "an ASCII character")
end

function read_table(context::Context, file::Ptr{C.mf_file}, T::Union{Type,Nothing}; header::Union{Bool,Nothing}=nothing,
                    delimiter::Union{AbstractChar,Nothing}=nothing, decimal::Union{AbstractChar,Nothing}=nothing,
                    skip::Integer=0, columns::Union{AbstractVector,Tuple,Nothing}=nothing)::Tensor
    chosen = Any[column isa Union{AbstractString,Symbol} ? c_string("columns", column) : only(raws("columns", column))
                 for column in something(columns, ())]
    list = C.mf_csv_column[column isa String ? C.mf_csv_column(pointer(column), 0) : C.mf_csv_column(C_NULL, column)
                           for column in chosen]
    kind = header === nothing ? C.MF_CSV_DETECT_HEADER : header ? C.MF_CSV_HEADER : C.MF_CSV_NO_HEADER
    GC.@preserve chosen list begin
        options = C.mf_csv_options(kind, character("delimiter", delimiter), character("decimal", decimal), raw(skip),
                                   columns === nothing ? C_NULL : pointer(list), length(list))
        return @tensor context mf_file_read_csv(context, file, Ref(options), dtype(T))
    end
end

function column_names(file::Ptr{C.mf_file})::Vector{String}
    names = String[]
    while (name = C.mf_file_column(file, length(names))) != C_NULL
        push!(names, unsafe_string(name))
    end
    return names
end

function nest(path::String, arrays::Dict{String,MFArray})::Dict{String,Any}
    root = Dict{String,Any}()
    for name in sort!(collect(keys(arrays)))
        outer..., last = split(name, '.')
        level = root
        for key in outer
            level = get!(Dict{String,Any}, level, key)
            reason = "it has both $name and an array named by the start of that"
            level isa Dict || fail(:FORMAT_ERROR, "$path cannot be nested: $reason", :path => path, :reason => reason)
        end
        level[last] = arrays[name]
    end
    return root
end

"""
    load(path; eltype, device, nested=false, reverse_axes=false)
    load("table.csv"; names=false, header, columns, delimiter, decimal, skip)

The array in a `.npy`, `.csv`, `.tsv`, `.png` or `.jpg` file, or a dictionary of those in a `.npz` or `.safetensors`
one. Each has the size and the indices that it has in NumPy. With `reverse_axes` it has its axes reversed instead, which
needs no copy, and is the layout that the network operations take. `nested` splits names at their dots. With `names`, a
table comes in a tuple with the names of its columns.
"""
function load(path::AbstractString; eltype::Union{Type,Nothing}=nothing, device::Device=nothing, nested::Bool=false,
              reverse_axes::Bool=false, names::Bool=false, table_options...)
    context = @named :load resolve_device(device)
    return @operation :load context begin
        is_table = C.mf_path_is_csv(c_string("path", path))
        is_table || (isempty(table_options) && !names) || reject("path", path, "a .csv or .tsv file, for these options")
        file = C.mf_file_open(path, context.report)
        check(context, file != C_NULL)
        try
            read(position) =
                loaded(@tensor(context, mf_file_read(context, file, position, dtype(eltype))), reverse_axes)
            if is_table
                table = loaded(read_table(context, file, eltype; table_options...), reverse_axes)
                names ? (table, column_names(file)) : table
            elseif C.mf_file_has_names(file)
                arrays = Dict{String,MFArray}(unsafe_string(C.mf_file_name(file, i)) => freeing(read, context, i)
                                              for i in 0:C.mf_file_count(file)-1)
                nested ? nest(String(path), arrays) : arrays
            else
                read(0)
            end
        finally
            C.mf_file_close(file)
        end
    end
end

"`f(argument)`, whose temporaries go at once, so that a file's arrays are not all held twice."
function freeing(f, context::Context, argument)
    mark = length(context.temporaries)
    result = f(argument)
    release_temporaries(context, mark)
    return result
end

function save_named(context::Context, path::String, tree, reverse_axes::Bool, compress::Bool)::Nothing
    children(tree) === nothing && reject("value", tree, "a dictionary, a named tuple or a struct of arrays")
    entries = named_leaves(Union{AbstractArray,Number}, tree)
    names = String[c_string("a name", entry.first) for entry in entries]
    # Arrays of another context are first brought to this one.
    arrays = Any[x isa AnyMFArray && context_of(x) !== context ? MFArray(x; device=context) : x for (_, x) in entries]
    list = pointers(Tensor[mirrored(tensor(context, x), reverse_axes) for x in arrays])
    compress && return @check context mf_save_compressed(path, names, list, length(list))
    @check context mf_save_named(path, names, list, length(list))
end

"""
    save(path, x; reverse_axes=false)
    save("table.csv", x; columns, delimiter)
    save("arrays.npz", container; compress=false)

Writes a file that [`load`](@ref) reads, atomically. The arrays and numbers in nested containers get dotted names. A
picture is `(height, width)` or `(height, width, channels)`, of `UInt8` or of floats from 0 to 1.
"""
function save(path::AbstractString, x; reverse_axes::Bool=false, compress::Bool=false,
              columns::Union{AbstractVector,Tuple,Nothing}=nothing,
              delimiter::Union{AbstractChar,Nothing}=nothing)::Nothing
    context = @named :save context_of(leaves(DevicePart, x))
    @operation :save context begin
        name = c_string("path", path)
        if columns !== nothing || delimiter !== nothing
            header = columns === nothing ? C_NULL : String[c_string("columns", string(column)) for column in columns]
            @check context mf_save_csv(name, mirrored(tensor(context, x), reverse_axes), header,
                                       length(something(columns, ())), character("delimiter", delimiter))
        elseif compress || C.mf_path_takes_names(name)
            save_named(context, name, x, reverse_axes, compress)
        else
            @check context mf_save(name, mirrored(tensor(context, x), reverse_axes))
        end
    end
end
