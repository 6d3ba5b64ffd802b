# Optimisers, with PyTorch's formulas.

"""
    Optimizer

What [`SGD`](@ref) and [`Adam`](@ref) give: the arrays to train, and the state that [`step!`](@ref) keeps for them.
"""
struct Optimizer <: Opaque
    handle::Resource
    parameters::Vector{MFArray}
    names::Vector{Vector{String}}  # an array may stand in several places
    moments::Vector{String}
end

Base.show(io::IO, optimizer::Optimizer) = print(io, "Moonfuse.Optimizer(", length(optimizer.parameters), " arrays)")

function create_optimizer(op::Symbol, tree, options::C.mf_optimizer_options, moments::Vector{String})::Optimizer
    parameters, names = MFArray[], Vector{String}[]
    @named op for (name, x) in named_leaves(MFArray, tree)
        eltype(x) <: Integer && continue
        isempty(x.steps) ||
            reject(isempty(name) ? "params" : name, x, "an array with data of its own; copy a view or a reshape")
        known = findfirst(other -> other === x, parameters)
        known === nothing ? (push!(parameters, x); push!(names, [name])) : push!(names[known], name)
    end
    context = @named op context_of(parameters)
    return @operation op context begin
        isempty(parameters) && reject("params", tree, "a floating-point MFArray, or a container that holds one")
        tensors = Tensor[tensor(context, x) for x in parameters]
        created = C.mf_optimizer_create(Ref(options), pointers(tensors), length(tensors), context.report)
        Optimizer(resource(context, created, C.mf_optimizer_release), parameters, names, moments)
    end
end

"""
    SGD(params; lr=1e-3, momentum=0, nesterov=false, weight_decay=0)

An [`Optimizer`](@ref) for the floating-point `MFArray`s in `params`, which is anything that [`gradient`](@ref) takes.
"""
function SGD(params; lr::Real=1e-3, momentum::Real=0, nesterov::Bool=false, weight_decay::Real=0)::Optimizer
    options = C.mf_optimizer_options(C.MF_SGD, lr, weight_decay, momentum, nesterov, (0, 0), 0, false)
    return create_optimizer(:SGD, params, options, momentum == 0 ? String[] : ["velocity"])
end

"""
    Adam(params; lr=1e-3, betas=(0.9, 0.999), eps=1e-8, weight_decay=0, decoupled_weight_decay=false)

As [`SGD`](@ref), with Adam's formula. With `decoupled_weight_decay` it is AdamW.
"""
function Adam(params; lr::Real=1e-3, betas::NTuple{2,Real}=(0.9, 0.999), eps::Real=1e-8, weight_decay::Real=0,
              decoupled_weight_decay::Bool=false)::Optimizer
    options = C.mf_optimizer_options(C.MF_ADAM, lr, weight_decay, 0, false, betas, eps, decoupled_weight_decay)
    return create_optimizer(:Adam, params, options, ["first_moment", "second_moment"])
end

function entry(param::String, entries::Dict{String,Any}, name::String)
    return get(() -> reject(param, nothing, isempty(name) ? "an array" : "a container with an array at $name"), entries,
               name)
end

"""
    step!(optimizer, gradients; lr)

Writes the next value of each parameter, also inside a compiled function. `gradients` has the form of the parameters.
`lr` replaces the learning rate for this step.
"""
function step!(optimizer::Optimizer, gradients; lr::Union{Real,Nothing}=nothing)::Nothing
    context = optimizer.handle.context
    @operation :step! context begin
        entries = Dict{String,Any}(named_leaves(AbstractArray, gradients))
        totals = Tensor[mapped(:step!, +, same_shaped(context, Any[entry("gradients", entries, n) for n in names])...)
                        for names in optimizer.names]
        targets = Tensor[written_storage(x) for x in optimizer.parameters]
        rate = lr === nothing ? C_NULL : address(is_traced(lr) ? tensor(context, lr) : literal(context, float(lr)))
        @check context mf_optimizer_step(optimizer.handle, pointers(targets), pointers(totals), length(targets), rate)
    end
end

function state_names(optimizer::Optimizer)::Vector{String}
    suffixes = String[isempty(names[1]) ? "" : "." * names[1] for names in optimizer.names]
    return String["step"; [moment * suffix for moment in optimizer.moments for suffix in suffixes]]
end

"""
    state(optimizer)

A dictionary of the step count and the moments, which later steps leave alone. It can be saved, and given to
[`load_state!`](@ref).
"""
function state(optimizer::Optimizer)::Dict{String,MFArray}
    context = optimizer.handle.context
    return @operation :state context Dict{String,MFArray}(
        name => array(@tensor context mf_copy(C.mf_optimizer_state(optimizer.handle, i - 1)))
        for (i, name) in enumerate(state_names(optimizer)))
end

"""
    load_state!(optimizer, state)

Takes up what [`state`](@ref) gave, matching entries by their dotted names.
"""
function load_state!(optimizer::Optimizer, saved)::Optimizer
    context = optimizer.handle.context
    @operation :load_state! context begin
        entries = Dict{String,Any}(named_leaves(Union{AbstractArray,Number}, saved))
        tensors = Tensor[tensor(context, entry("state", entries, name)) for name in state_names(optimizer)]
        @check context mf_optimizer_load_state(optimizer.handle, pointers(tensors), length(tensors))
    end
    return optimizer
end
