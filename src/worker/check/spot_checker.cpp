#include "worker/check/spot_checker.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "runtime/timing/launcher.h"
#include "text/strings.h"
#include "worker/check/glance.h"
#include "worker/check/tensor_files.h"

namespace opbench::check {

SpotChecker::SpotChecker(protocol::SpotChecks request, timing::Observer& next)
    : ChainedObserver(&next), request_(std::move(request)) {
  for (Reservoir& pass : passes_) pass.kept.resize(request_.calls);
}

void SpotChecker::watch(const Workload& workload) {
  workload_ = &workload;
  operands_ = named_operands(tensors_in(workload.arguments), workload.state);
  gradients_ = gradient_names(operands_);
}

bool SpotChecker::wants_to_inspect(protocol::Pass pass) {
  const std::uint64_t before = passes_[static_cast<int>(pass)].seen++;
  slot_ = before < request_.calls ? before : random_() % (before + 1);
  return slot_ < request_.calls;
}

void SpotChecker::inspect(protocol::Pass pass, const timing::Launcher& launcher) {
  auto& slot = passes_[static_cast<int>(pass)].kept[slot_];
  slot.reset();
  // In a block, an in-place call works on what the calls before it left, which no draw makes again.
  if (pass == protocol::Pass::forward && !workload_->mutated.empty() && launcher.repeats() > 1) return;
  try {
    slot = record(pass, launcher);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A full disk or an unreadable tensor must not cost the timing. The check will meet it too, and say so.
  }
}

protocol::TimedCall SpotChecker::record(protocol::Pass pass, const timing::Launcher& launcher) {
  const bool forward = pass == protocol::Pass::forward;
  Results results = forward ? outputs_in(launcher.results()) : gradients_in(launcher.results(), gradients_);
  const Glance glance(results.tensors);

  protocol::TimedCall call{{.odd_outputs = std::move(results.odd)}, pass, launcher.draw(), random_()};
  // What a pass reads ends with its input set's inputs and state.
  const auto read = launcher.last_operands();
  const auto state = read.end() - std::ssize(workload_->state);
  const auto operands =
      named_operands({state - std::ssize(tensors_in(workload_->arguments)), state}, {state, read.end()});
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto& [name, tensor] = operands[i];
    if (operands[i].is_input()) call.digests[name] = digest(tensor, call.excerpt);
    if (forward && holds(workload_->mutated, operands_[i].tensor) && !holds(results.tensors, tensor))
      results.tensors.push_back({"updated_" + name, tensor});
  }
  const auto folder = std::filesystem::path(request_.folder) / text::concat(name_of(pass), '_', slot_);
  create_directories(folder);
  for (const auto& [name, tensor] : results.tensors)
    call.tensors.push_back(store(tensor, name, folder, call.excerpt));
  call.late_output = glance.changed();
  return call;
}

void SpotChecker::finish(const protocol::Measurement& measurement) const {
  const auto on_other_stream = [](const protocol::Warning& warning) { return warning.is("other stream"); };
  protocol::TimedCalls all{.other_stream = std::ranges::any_of(measurement.warnings, on_other_stream)};
  for (const Reservoir& pass : passes_) {
    for (const auto& call : pass.kept) {
      if (call) all.calls.push_back(*call);
    }
  }
  std::ofstream(std::filesystem::path(request_.folder) / protocol::TimedCalls::file_name) << to_line(all);
}

}  // namespace opbench::check
