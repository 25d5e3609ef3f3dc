#include "numerics/check/standard.h"

#include <algorithm>
#include <ranges>

#include "text/strings.h"

namespace opbench::numerics {
namespace {

constexpr auto random_reason = "the operator is random";

/// Whether anything went into or came out of `reference` in another dtype.
bool is_wider(const Evaluated& reference, const Evaluated& actual) {
  const auto dtype = &protocol::TensorFile::dtype;
  const auto results = [](const Evaluated& run) {
    return run.tensors | std::views::filter([](const auto& tensor) { return tensor.pass.has_value(); });
  };
  return reference.precision != actual.precision ||
         !std::ranges::equal(results(reference), results(actual), {}, dtype, dtype);
}

/// The size and the NaNs of each result that can be judged.
std::map<std::string, Errors> survey(const Evaluated& run) {
  std::map<std::string, Errors> found;
  for (const protocol::TensorFile& tensor : run.tensors) {
    if (tensor.pass && !tensor.unspecified && find_format(tensor.dtype) != nullptr)
      found[tensor.name] = errors_between(tensor, tensor);
  }
  return found;
}

/// Nothing if the case itself is at fault.
std::optional<Evaluated> unless_it_fails(const std::function<Evaluated()>& run) {
  try {
    return run();
  } catch (const client::RequestError& error) {
    if (lacked_room(error)) throw;
    return std::nullopt;
  }
}

}  // namespace

Standard::Standard(Kind kind, CaseInWorker runner, Evaluated own, Trial first, client::Worker& subject)
    : kind_(kind), runner_(runner), own_(std::move(own)), first_(first), reference_worker_(&runner.worker) {
  if (!own_.random) make_first_reference(subject);
  if (own_.random || (first_reference_ && first_reference_->random)) {
    weakness_ = random_reason;
    first_reference_.reset();
  }
  // PyTorch's own operators hide nothing that a second run of the same computation would show.
  if (weakness_ && shares_the_process()) first_reference_.reset();
  if (first_reference_) usual_ = survey(*first_reference_);
}

void Standard::make_first_reference(client::Worker& subject) {
  try {
    if (kind_ == Kind::itself) {
      // A kernel that returns its first result for ever would agree with itself if both began alike.
      Trial other{.settings = first_.settings, .excerpt = 0};
      other.settings.draw = first_.settings.draw.value_or(0) + 1;
      run_reference(other);
    }
    first_reference_ = run_reference(first_);
    if (!is_baseline() && subject.info().device == "cpu" && !is_wider(*first_reference_, own_))
      weakness_ = "the reference would be this very computation";
  } catch (const client::RequestError& error) {
    if (lacked_room(error) || (error.status == results::Status::crashed && !is_baseline())) throw;
    in_float64_ = false;
    first_reference_ = own_;
    if (is_baseline()) return;
    weakness_ = "there is no float64 reference: " + text::first_line(error.what());
    reference_worker_ = &subject;
  }
}

Evaluated Standard::run_reference(Trial trial, double perturbation, std::uint64_t attempt) const {
  trial.after_another_call = false;
  return CaseInWorker{*reference_worker_, runner_.c}.run(
      trial, protocol::Reference{in_float64_, own_.output_gradient_dtypes, perturbation, attempt});
}

std::optional<Evaluated> Standard::reference(const Trial& trial) const {
  auto reference = unless_it_fails([&] { return run_reference(trial); });
  if (!reference || trial.settings.distribution == first_.settings.distribution) return reference;
  for (const auto& [name, found] : survey(*reference)) {
    const auto usual = usual_.find(name);
    const protocol::TensorFile* given = own_.find(name);
    if (usual == usual_.end() || given == nullptr || find_format(given->dtype) == nullptr) continue;
    const Side &now = found.reference, &before = usual->second.reference;
    const double room = std::max(find_format(given->dtype)->largest, usual->second.reference_max_abs);
    if (now.nan + now.inf > before.nan + before.inf || found.reference_max_abs > room) return std::nullopt;
  }
  return reference;
}

std::optional<Evaluated> Standard::as_given(const Trial& trial) const {
  if (!is_baseline()) return std::nullopt;
  return unless_it_fails([&] { return runner_.run(trial); });
}

Allowances Standard::allowances(const Trial& trial) const {
  Allowances allowances{.perturbed = [this, trial](double amount, std::uint64_t attempt) {
    return unless_it_fails([&] { return run_reference(trial, amount, attempt); });
  }};
  if (in_float64_) allowances.baseline = [this, trial] { return as_given(trial); };
  if (trial.excerpt || trial.settings.distribution != first_.settings.distribution) {
    for (const auto& [name, usual] : usual_)
      allowances.usual_sizes[name] = usual.unmasked ? usual.unmasked->reference_rms : usual.reference_rms;
  }
  return allowances;
}

bool Standard::remembers_calls() {
  // A case that is its own standard could so excuse any fault, and must show where it keeps its memory.
  if (!is_baseline() && !own_.stateful) return false;
  if (remembers_) return *remembers_;
  const auto outputs = [&](bool after_another_call) {
    const Trial trial{.settings = first_.settings, .after_another_call = after_another_call, .excerpt = 0};
    const protocol::Reference reference{in_float64_, own_.output_gradient_dtypes};
    Evaluated run = CaseInWorker{*reference_worker_, runner_.c}.run(trial, reference);
    std::erase_if(run.tensors, [](const auto& tensor) { return !tensor.name.starts_with("output_"); });
    return run;
  };
  return remembers_.emplace(judge(outputs(false), outputs(true), {}, {}).verdict == CheckOutcome::mismatch);
}

}  // namespace opbench::numerics
