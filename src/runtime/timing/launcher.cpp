#include "runtime/timing/launcher.h"

#include <c10/core/GradMode.h>

#include <algorithm>

namespace opbench::timing {

Launcher::Launcher(device::Device& device, std::vector<TimedPass> sets)
    : device_(device), sets_(std::move(sets)) {}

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
  for (std::size_t i = 0; i < used; ++i) sets_[(first_ + i) % sets_.size()].reset();
  first_ = (first_ + calls_) % sets_.size();
  calls_ = calls;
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

const device::Graph& Launcher::graph_of_prepared_calls() {
  if (std::exchange(captured_calls_, calls_) != calls_) graphs_.clear();
  auto& graph = graphs_[first_];
  if (!graph) {
    device_.reset_peak_memory();
    graph = device_.capture([this] { call_eagerly(); });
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
  const auto made = outputs();
  release();
  return std::ranges::all_of(made, [&](const at::Tensor& output) {
    return std::ranges::any_of(read, [&](const at::Tensor& operand) {
      return output.has_storage() && operand.has_storage() && output.is_alias_of(operand);
    });
  });
}

}  // namespace opbench::timing
