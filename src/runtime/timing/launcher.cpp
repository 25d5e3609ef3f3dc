#include "runtime/timing/launcher.h"

#include <ATen/ops/from_blob.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "runtime/inputs/draws.h"

namespace opbench::timing {
namespace {

/// In the continuous modes no flush follows a write, which would leave a set in the cache, and dirty. There
/// each set keeps the draw that it was given, unless it is the only one.
bool redraws_each_sample(const protocol::Settings& settings, std::size_t sets) {
  using enum protocol::Mode;
  return settings.new_values() &&
         (settings.exec_mode == discrete || (settings.exec_mode == continuous && sets == 1));
}

/// The same memory, without keeping it. Undefined where it is not one plain array.
at::Tensor borrowed(const at::Tensor& tensor) {
  if (!tensor.defined() || tensor.layout() != c10::kStrided || tensor.is_nested() || tensor.is_quantized())
    return {};
  if (!tensor.is_cuda() || tensor.numel() == 0) return tensor.detach();
  at::Tensor alias = at::from_blob(
      tensor.data_ptr(), tensor.sizes(), tensor.strides(), [](void*) {}, tensor.options(), tensor.device());
  alias._set_conj(tensor.is_conj());
  alias._set_neg(tensor.is_neg());
  return alias;
}

Stack borrowed(const Stack& results) {
  Stack aliases;
  for (const c10::IValue& value : results) {
    if (value.isScalar() || value.isNone()) {
      aliases.push_back(value);
    } else if (value.isTensor()) {
      aliases.emplace_back(borrowed(value.toTensor()));
    } else {
      for (const at::Tensor& tensor : tensors_in({value})) aliases.emplace_back(borrowed(tensor));
    }
  }
  return aliases;
}

}  // namespace

Launcher::Launcher(device::Device& device, std::vector<TimedPass> sets, const protocol::Settings& settings)
    : device_(device),
      sets_(std::move(sets)),
      redraws_(sets_.front().redraw && redraws_each_sample(settings, sets_.size())) {}

std::uint64_t Launcher::draw() const { return last_set().draws ? last_set().draws->current() : 0; }

void Launcher::expect_flushes() {
  for (const TimedPass& set : sets_)
    if (set.draws) set.draws->expect_flushes();
}

void Launcher::use_graphs() {
  // Libraries make handles, plans and workspaces in their first calls, which a capture would refuse.
  for (std::size_t call = 0; call < sets_.size() + 2; ++call) {
    advance(1);
    call_eagerly();
  }
  graphed_ = true;
}

void Launcher::advance(std::int64_t calls) {
  release();
  // The sets that were just used are reset now, so that rotation has evicted them by their next turn.
  const auto used = std::min<std::size_t>(calls_, sets_.size());
  // A redraw resets a lone set too.
  if (!redraws_ || sets_.size() > 1)
    for (std::size_t i = 0; i < used; ++i) sets_[(first_ + i) % sets_.size()].reset();
  first_ = (first_ + calls_) % sets_.size();
  calls_ = calls;
  if (redraws_) {
    if (used > 0 || sets_[first_].draws->current() != next_draw_) sets_[first_].redraw(next_draw_);
    ++next_draw_;
  }
  stack_ = sets_[first_].arguments;
}

void Launcher::prepare(std::int64_t calls) {
  advance(calls);
  if (graphed_) graph_ = &graph_of_prepared_calls();
}

void Launcher::call_eagerly() {
  sets_[first_].call(stack_);
  std::size_t set = first_;
  for (std::int64_t made = 1; made < calls_; ++made) {
    set = after(set);
    stack_.clear();
    for (const auto& argument : sets_[set].arguments) stack_.push_back(argument);
    sets_[set].call(stack_);
  }
}

const Launcher::Captured& Launcher::graph_of_prepared_calls() {
  if (std::exchange(captured_calls_, calls_) != calls_) graphs_.clear();
  auto& graph = graphs_[first_];
  if (!graph.replay) {
    device_.reset_peak_memory();
    graph.replay = device_.capture([this] { call_eagerly(); });
    graph.results = borrowed(stack_);
    peak_at_capture_ = device_.memory().peak;
  }
  release();
  return graph;
}

std::int64_t Launcher::fit_block(std::int64_t wanted) {
  const auto sets = static_cast<std::int64_t>(sets_.size());
  // A graph of calls that launch nothing takes no time, however many they are.
  constexpr std::int64_t most_in_a_graph = 4096;
  if (graphed_) wanted = std::min(wanted, most_in_a_graph);
  const std::int64_t rounds = sets_.front().longest_block((wanted + sets - 1) / sets);
  // One graph serves every sample only if each begins at the same set.
  return graphed_ ? rounds * sets : std::min(wanted, rounds * sets);
}

bool Launcher::makes_only_views() {
  advance(1);
  const auto read = operands();
  call_eagerly();
  const auto made = tensors_in(stack_);
  release();
  return std::ranges::all_of(made, [&](const at::Tensor& output) {
    return std::ranges::any_of(read, [&](const at::Tensor& operand) {
      return output.has_storage() && operand.has_storage() && output.is_alias_of(operand);
    });
  });
}

}  // namespace opbench::timing
