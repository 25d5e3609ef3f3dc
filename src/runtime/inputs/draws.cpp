#include "runtime/inputs/draws.h"

#include <ATen/record_function.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "runtime/inputs/values.h"

namespace opbench::inputs {
namespace {

/// Autograd and the profilers must not take the writing of inputs for a part of the case.
struct Unrecorded {
  c10::NoGradGuard by_autograd;
  at::DisableRecordFunctionGuard by_profilers;
};

bool lies_in(const std::vector<at::Tensor>& tensors, const at::Tensor& part) {
  return std::ranges::any_of(tensors, [&](const at::Tensor& tensor) {
    const at::Tensor stored = stored_values(tensor);
    return stored.has_storage() && stored.is_alias_of(part);
  });
}

}  // namespace

void Draws::add(const at::Tensor& tensor, ValueSource source, bool setting) {
  const at::Tensor part = redrawn_part(tensor.detach());
  targets_.push_back({.part = part, .source = added_, .version = part._version(), .setting = setting});
  sources_->inputs.emplace(added_++, std::move(source));
}

void Draws::hold_if(const std::function<bool(const Target&)>& stays) {
  for (const Target& target : targets_)
    if (stays(target)) sources_->inputs.erase(target.source);
  std::erase_if(targets_, [&](const Target& target) { return !sources_->inputs.contains(target.source); });
}

void Draws::hold(const at::Tensor& tensor) {
  hold_if([&](const Target& target) { return lies_in({tensor}, target.part); });
}

void Draws::hold_all_but_arguments(const Workload& workload) {
  const c10::NoGradGuard no_grad;
  const auto arguments = tensors_in(workload.arguments);
  hold_if([&](const Target& target) {
    const bool changed = target.part._version() != target.version && !lies_in(workload.mutated, target.part);
    return changed || !lies_in(arguments, target.part) || lies_in(workload.state, target.part);
  });
  if (std::ranges::any_of(arguments, [](const at::Tensor& tensor) { return tensor.dim() > 0; }))
    hold_if([](const Target& target) { return target.setting; });
}

void Draws::prepare() {
  const Unrecorded unrecorded;
  for (const Target& target : targets_) sources_->inputs.at(target.source).prepare(target.part);
}

void Draws::load(std::uint64_t draw) {
  const Unrecorded unrecorded;
  for (const Target& target : targets_)
    sources_->inputs.at(target.source).write(draw, target.part, flush_follows_);
  for (const auto& write : writers_) write(draw);
  current_ = draw;
}

/// An output's shape may depend on the values, as masked_select's does.
ValueSource& Draws::gradient_source(std::size_t index, const at::Tensor& part) {
  auto& known = sources_->gradients;
  if (const auto found = known.find(index); found != known.end() && part.sizes() == found->second.shape)
    return found->second.source;
  // The inputs' streams count up from 0, and these count down.
  Random random(seed_, ~std::uint64_t{index});
  const auto dtype = part.is_complex() ? c10::kComplexFloat : c10::kFloat;
  const spec::fill::Normal normal;
  const at::Tensor first = make_values(part.sizes(), dtype, normal, random, {}).to(part.scalar_type());
  GradientSource made{part.sizes().vec(), {first, dtype, normal, spec::Redraw::by_fill, random}};
  return known.insert_or_assign(index, std::move(made)).first->second.source;
}

void Draws::prepare_gradient(std::size_t index, const at::Tensor& gradient) {
  const Unrecorded unrecorded;
  if (const at::Tensor part = redrawn_part(gradient); part.numel() > 0)
    gradient_source(index, part).prepare(part);
}

void Draws::load_gradient(std::size_t index, const at::Tensor& gradient) {
  const Unrecorded unrecorded;
  if (const at::Tensor part = redrawn_part(gradient); part.numel() > 0)
    gradient_source(index, part).write(current_, part, flush_follows_);
}

}  // namespace opbench::inputs
