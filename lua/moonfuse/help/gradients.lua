return [==[
# Gradients and optimisers
| `params` is a tensor, or nested tables of them. [Gradients and optimisers](gradients.md) has the conventions.

mf.grad(f)
  A function of `(params, ...)` that gives the gradient of the scalar `f(params, ...)` by `params`, in the same
  structure. Calls nest.
  > mf.grad(function(x) return (x * x):sum() end)(mf.tensor{1, 2}) --> {2, 4}

mf.value_and_grad(f)
  As `mf.grad`, but the function gives the value, the gradient, and then the other results of `f`.
  > local value, gradient = mf.value_and_grad(function(p) return p.w ^ 2 end){w = mf.tensor(3)}
  > {value, gradient.w} --> {9, 6}

mf.stop_gradient(x)
  The value of `x`, as a constant.
  > mf.grad(function(x) return x * x:stop_gradient() end)(mf.tensor(3)) --> 3

mf.optim.sgd(params, {lr=1e-3, momentum=0, nesterov=false, weight_decay=0})
  An optimiser that does gradient descent, as `torch.optim.SGD` does.
  > local optimizer = mf.optim.sgd({w = mf.zeros(3)}, {lr = 0.1, momentum = 0.9})

mf.optim.adam(params, {lr=1e-3, betas={0.9, 0.999}, eps=1e-8, weight_decay=0, decoupled_weight_decay=false})
  An optimiser that follows `torch.optim.Adam`, or AdamW with `decoupled_weight_decay`.
  > local optimizer = mf.optim.adam({w = mf.zeros(3)}, {lr = 3e-4})

optimizer:step(grads, {lr=})
  Writes the parameters, also inside `mf.compile`. `lr` holds for this step alone.
  > local params = {w = mf.ones(2)}
  > mf.optim.sgd(params, {lr = 0.5}):step{w = mf.tensor{1, 2}}
  > params.w --> {0.5, 0}

optimizer:state()
  The count of steps and the moments, as tables of tensors that `mf.save` can store and later steps leave alone.
  > mf.optim.adam{w = mf.ones(2)}:state().step --> 0

optimizer:load_state(state)
  Takes up what `state` gave. Options are not part of it.
  > local params = {w = mf.ones(2)}
  > mf.optim.adam(params):load_state(mf.optim.adam(params):state())

optimizer:free()
  Releases the state now.
  > mf.optim.adam{w = mf.ones(2)}:free()
]==]
