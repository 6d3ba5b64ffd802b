"The declarations of moonfuse.h, and the library that has them."
module C

using Libdl: Libdl

const FILE = "libmoonfuse.so.0"
const PACKAGE = dirname(@__DIR__)

library::String = FILE

include("declarations.jl")

function pkg_config_folder()::Union{String,Nothing}
    Sys.which("pkg-config") === nothing && return nothing
    folder = readchomp(pipeline(ignorestatus(`pkg-config --variable=libdir moonfuse`); stderr=devnull))
    return isempty(folder) ? nothing : String(folder)
end

function command_folder()::Union{String,Nothing}
    command = Sys.which("moonfuse")
    return command === nothing ? nothing : joinpath(dirname(dirname(realpath(command))), "lib")
end

build_folder()::String = abspath(get(ENV, "MOONFUSE_BUILD_DIR", joinpath(PACKAGE, "..", "build")), ".libs")

"`make install` puts the package in share/moonfuse/julia."
prefix_folder()::String = normpath(PACKAGE, "..", "..", "..", "lib")

"`MOONFUSE_LIBRARY`; else the library of this checkout, or an installed one; else a name for the system's loader."
function locate()::String
    isempty(get(ENV, "MOONFUSE_LIBRARY", "")) || return ENV["MOONFUSE_LIBRARY"]
    for search in (build_folder, prefix_folder, command_folder, pkg_config_folder)
        folder = search()
        folder !== nothing && isfile(folder, FILE) && return joinpath(folder, FILE)
    end
    return FILE
end

function __init__()::Nothing
    path = locate()
    try
        Libdl.dlopen(path)
    catch failure
        error("Moonfuse cannot load its C library. Build it with scripts/run, install it, or set MOONFUSE_LIBRARY to ",
              "its path: ", sprint(showerror, failure))
    end
    global library = path
    return nothing
end

end
