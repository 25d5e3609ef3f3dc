#include "numerics/check/check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <ranges>

#include "text/strings.h"

namespace opbench::numerics {
namespace {

using protocol::Distribution;
using protocol::Pass;
using protocol::TensorFile;

/// Each timed call costs a reference. So past the first few of a pass, they are judged only for this long.
constexpr Seconds time_for_timed_calls(0.5);
/// Unless one alone takes ten times that.
constexpr int fewest_timed_calls = 2;

Check mismatch(std::string reason) {
  return {.verdict = CheckOutcome::mismatch, .reason = std::move(reason)};
}

bool is_mismatch(const Check& check) { return check.verdict == CheckOutcome::mismatch; }

/// Leaves out of both runs what only one has, where that is no fault. A schema may declare a scratch
/// argument, a call may put back what it overwrote, modules may keep different buffers, and a side with no
/// backward pass is not compared in it.
void leave_out_unshared(Evaluated& reference, Evaluated& actual) {
  const bool both_backward =
      !reference.output_gradient_dtypes.empty() && !actual.output_gradient_dtypes.empty();
  const auto leave_out = [&](Evaluated& run, const Evaluated& other, const std::set<std::string>& scratch) {
    std::erase_if(run.tensors, [&](const TensorFile& tensor) {
      constexpr std::string_view updated = "updated_";
      if (!tensor.name.starts_with(updated)) return tensor.pass == Pass::backward && !both_backward;
      const std::string operand = tensor.name.substr(updated.size());
      const TensorFile* twin = other.find(tensor.name);
      if (operand.starts_with("state_")) return twin == nullptr || twin->shape != tensor.shape;
      return twin == nullptr && (scratch.contains(operand) || !run.written.contains(operand));
    });
  };
  leave_out(reference, actual, {});
  leave_out(actual, reference, actual.declared);
}

/// A gradient is named by its operand's place, and two operators may hold one operand in different places: a
/// built-in module's weight is an argument, and a Python module's is state. Where the names differ, each
/// gradient takes that of the reference's next one of its shape, which is how they got the same weights.
void name_gradients_alike(const Evaluated& reference, Evaluated& actual) {
  const auto is_gradient = [](const TensorFile& tensor) { return tensor.pass == Pass::backward; };
  std::vector<TensorFile> unpaired;
  std::ranges::copy_if(reference.tensors, std::back_inserter(unpaired), is_gradient);
  auto own = actual.tensors | std::views::filter(is_gradient);
  const auto name = &TensorFile::name;
  const auto shape = &TensorFile::shape;
  if (std::ranges::equal(own, unpaired, {}, name, name) ||
      !std::ranges::is_permutation(own, unpaired, {}, shape, shape))
    return;
  for (TensorFile& gradient : own) {
    const auto twin = std::ranges::find(unpaired, gradient.shape, shape);
    gradient.name = twin->name;
    unpaired.erase(twin);
  }
}

/// The trials of one suspect, and what they have shown so far.
class Hearing {
 public:
  Hearing(Standard& standard, const Suspect& suspect, const ToleranceFlags& flags)
      : standard_(standard), suspect_(suspect), flags_(flags) {}

  Checked hold() {
    auto reference = standard_.take_first_reference();
    const bool with_values = reference.has_value();
    streams();
    if (is_open()) first_calls(std::move(reference));
    if (is_open()) timed_calls(with_values);
    if (is_open() && !standard_.weakness()) other_distributions();
    return conclude();
  }

 private:
  bool is_open() const { return !is_mismatch(found_.check); }

  void streams() {
    const auto& kept = suspect_.kept;
    // It is told by the clocks, which can be upset once.
    if (2 * std::ranges::count(kept, true, &protocol::TimedCalls::other_stream) > std::ssize(kept)) {
      convict(mismatch("it leaves work on a stream that the caller's stream does not wait for"),
              standard_.first(), "seen while it was timed");
    }
  }

  void first_calls(std::optional<Evaluated> reference) {
    Trial trial = standard_.first();
    const Evaluated actual = standard_.is_baseline() ? run(trial) : standard_.own();
    first_ = actual;
    found_.check = examine(trial, reference, actual);
    if (const auto fault = unlike_the_baseline(actual)) {
      std::tie(found_.check.verdict, found_.check.reason) = std::pair(CheckOutcome::mismatch, fault);
      return convict(found_.check, trial, "");
    }
    if (!is_open()) return convict(found_.check, trial, trial.describe());
    if (reference) distributions_.push_back(name_of(trial.settings.distribution));

    if (!reference || standard_.shares_the_process()) return;
    // On another draw, since Python code was called on the first as it was built.
    trial.settings.draw = trial.settings.draw.value_or(0) + 1;
    trial.after_another_call = true;
    reference.reset();
    reference = standard_.reference(trial);
    Evaluated next = run(trial);
    same_inputs_ = next.digests == first_.digests;
    const Check again = examine_later_call(trial, std::move(reference), std::move(next));
    if (is_mismatch(again))
      convict(again, trial, trial.describe() + ", after a call on other values in the same tensors");
  }

  void timed_calls(bool with_values) {
    if (!with_values && standard_.shares_the_process()) return;
    for (const Pass pass : protocol::all_passes) {
      std::vector<const protocol::TimedCall*> calls;
      for (const protocol::TimedCalls& some : suspect_.kept) {
        for (const protocol::TimedCall& call : some.calls) {
          if (call.pass == pass && (pass == Pass::forward || standard_.first().settings.backward))
            calls.push_back(&call);
        }
      }
      std::ranges::shuffle(calls, std::mt19937_64(std::random_device()()));
      const auto began = std::chrono::steady_clock::now();
      for (int done = 0; is_open() && done < std::ssize(calls); ++done) {
        const Seconds spent = std::chrono::steady_clock::now() - began;
        if (spent > (done < fewest_timed_calls ? 10 : 1) * time_for_timed_calls) break;
        timed_call(*calls[done], with_values);
      }
    }
  }

  void other_distributions() {
    // Where only one side's config gives fills, the two would get different values.
    if (first_.distributions.empty()) return;
    bool took_wide = false;
    for (const Distribution distribution : standard_.own().distributions) {
      Trial trial = standard_.first();
      // The positive half of the wide values is for operators that cannot take them all.
      if (!is_open() || std::exchange(trial.settings.distribution, distribution) == distribution ||
          (distribution == Distribution::wide_positive && took_wide))
        continue;
      const auto reference = standard_.reference(trial);
      if (!reference) continue;
      took_wide |= distribution == Distribution::wide;
      other_values(trial, *reference);
    }
  }

  void other_values(const Trial& trial, const Evaluated& reference) {
    Check check;
    try {
      check = examine(trial, reference, run(trial));
    } catch (const client::RequestError& error) {
      if (lacked_room(error) || error.status == results::Status::timeout) throw;
      // Rounding can take an input out of the domain, as it can a matrix that is barely positive definite.
      const bool refused = error.status == results::Status::failed;
      if (standard_.is_baseline() ? !standard_.as_given(trial) : refused) return;
      check = mismatch("it fails: " + text::first_line(error.what()));
    }
    if (is_mismatch(check)) return convict(check, trial, trial.describe());
    if (check.verdict == CheckOutcome::passed) distributions_.push_back(name_of(trial.settings.distribution));
  }

  Checked conclude() {
    Check& check = found_.check;
    if (is_open() && standard_.weakness()) return {.check = {.reason = standard_.weakness()}};
    if (is_open() && !check.reason) check.reason = blind_spot();
    check.timed_calls = timed_calls_;
    check.distributions = distributions_;
    return found_;
  }

  /// A kind of fault that these trials could not have shown.
  std::optional<std::string> blind_spot() const {
    if (remembers_) return "a call's results depend on the calls before it, so only first calls were judged";
    if (!first_.odd_outputs.empty()) {
      return fmt::format("both sides return a {}, so a fault in it, or work left to it, would not be found",
                         first_.odd_outputs.front());
    }
    if (same_inputs_ && standard_.is_baseline())
      return "every call gets the same inputs, so a stored output would not be found";
    return std::nullopt;
  }

  Evaluated run(const Trial& trial) const { return suspect_.runner.run(trial); }

  bool has_the_baselines_arguments() const {
    const spec::Case &own = suspect_.runner.c, &baseline = standard_.c();
    return own.config == baseline.config && own.settings.autocast == baseline.settings.autocast;
  }

  /// Faults that no single value shows.
  std::optional<std::string> unlike_the_baseline(const Evaluated& actual) const {
    const Evaluated& baseline = standard_.own();
    if (!standard_.is_baseline()) return std::nullopt;
    if (baseline.random && !actual.random) return "only A is random";
    if (actual.random && !baseline.random && is_mismatch(found_.check)) return "only B is random";
    // Tolerances follow the coarser dtype, so a side that gave up precision for speed would pass them.
    for (const TensorFile& tensor : actual.tensors) {
      const TensorFile* other = baseline.find(tensor.name);
      if (!tensor.pass || tensor.unspecified || other == nullptr || other->dtype == tensor.dtype) continue;
      const NumberFormat *format = find_format(tensor.dtype), *wanted = find_format(other->dtype);
      const bool is_coarser = format != nullptr && wanted != nullptr && format->epsilon > wanted->epsilon;
      if (suspect_.runner.c.key == standard_.c().key || (is_coarser && has_the_baselines_arguments()))
        return text::concat(tensor.name, ": it is ", tensor.dtype, " against ", other->dtype);
    }
    return std::nullopt;
  }

  bool may_write(const std::string& operand) const {
    const Evaluated& standard = standard_.own();
    if (!operand.starts_with("input_") || first_.declared.contains(operand)) return true;
    // ATen's schemas leave some writes out, as to a norm's statistics. Those are compared as results.
    if (first_.pytorchs_own && standard.pytorchs_own) return true;
    if (!standard_.is_baseline() && first_.has_schema) return false;
    return standard.written.contains(operand) || standard.restored.contains(operand) ||
           standard.declared.contains(operand);
  }

  std::optional<std::string> misconduct(const Evaluated& actual) const {
    if (!actual.odd_outputs.empty() && (!standard_.is_baseline() || standard_.own().odd_outputs.empty())) {
      return fmt::format("it returns no plain tensor but a {}, which may leave its work until it is read",
                         actual.odd_outputs.front());
    }
    if (actual.late_output) {
      return *actual.late_output +
             ": it changed after the call had returned, so work was left to a thread or another stream";
    }
    for (const std::string& operand : actual.written) {
      if (may_write(operand)) continue;
      return operand + (standard_.is_baseline() ? ": the call changed it, and the baseline does not"
                                                : ": the call changed it, and is not declared to");
    }
    return std::nullopt;
  }

  Check examine(const Trial& trial, std::optional<Evaluated> reference, Evaluated actual) const {
    if (auto fault = misconduct(actual)) return mismatch(std::move(*fault));
    if (!reference) return {};
    leave_out_unshared(*reference, actual);
    if (standard_.is_baseline()) name_gradients_alike(*reference, actual);
    // A side must not loosen its own tolerance by holding some coarse tensor.
    const std::string& precision = standard_.own().precision;
    (has_the_baselines_arguments() ? actual : *reference).precision = precision;
    return judge(*reference, actual, flags_, standard_.allowances(trial));
  }

  /// For a call that had others before it, which the reference has not.
  Check examine_later_call(const Trial& trial, std::optional<Evaluated> reference, Evaluated actual) {
    if (auto fault = misconduct(actual)) return mismatch(std::move(*fault));
    if (!reference || remembers_) return {};
    const auto builds_up = [&](const TensorFile& tensor) {
      return tensor.name.starts_with("updated_") && (standard_.own().stateful || first_.stateful);
    };
    std::erase_if(reference->tensors, builds_up);
    std::erase_if(actual.tensors, builds_up);
    const Check check = examine(trial, std::move(reference), std::move(actual));
    remembers_ = is_mismatch(check) && standard_.remembers_calls();
    return remembers_ ? Check() : check;
  }

  void timed_call(const protocol::TimedCall& call, bool with_values) {
    Trial trial{.settings = standard_.first().settings, .excerpt = call.excerpt};
    trial.settings.draw = call.draw;
    // It says what the inputs held before the call, and how each result is to be judged.
    Evaluated untimed = run(trial);
    trial.settings.backward = call.pass == Pass::backward;
    auto reference = with_values ? standard_.reference(trial) : std::nullopt;
    const auto of_another_pass = [&](const TensorFile& tensor) {
      const bool is_out_argument = tensor.name.starts_with("updated_") &&
                                   std::ranges::count(call.tensors, tensor.name, &TensorFile::name) == 0;
      return tensor.pass != call.pass || is_out_argument;
    };
    std::erase_if(untimed.tensors, of_another_pass);
    if (reference) std::erase_if(reference->tensors, of_another_pass);

    const Check check = examine_later_call(trial, reference, as_timed(untimed, call));
    timed_calls_ += check.verdict == CheckOutcome::not_checked ? 0 : 1;
    if (!is_mismatch(check)) return;
    const std::string which = fmt::format("a timed {} call on {}", name_of(call.pass), trial.describe());
    if (is_mismatch(examine(trial, reference, untimed))) return convict(check, trial, which);
    convict(check, trial, which + "; a call on the same values that was not timed was right");
    // Such a fault needs the calls before it, and their values to differ.
    found_.rerun_flags.clear();
  }

  /// `untimed`, with what was seen of the timed call on the same values in place of its own.
  static Evaluated as_timed(Evaluated untimed, const protocol::TimedCall& call) {
    std::vector<TensorFile> tensors = call.tensors;
    for (TensorFile& tensor : tensors) {
      tensor.pass = call.pass;
      if (const TensorFile* twin = untimed.find(tensor.name))
        std::tie(tensor.terms, tensor.unspecified) = std::tie(twin->terms, twin->unspecified);
    }
    untimed.tensors = std::move(tensors);
    untimed.odd_outputs = call.odd_outputs;
    untimed.late_output = call.late_output;
    for (const auto& [name, digest] : call.digests) {
      if (untimed.digests[name] != digest) untimed.written.insert(name);
    }
    return untimed;
  }

  void convict(Check check, const Trial& trial, const std::string& occasion) {
    const protocol::Settings &input = trial.settings, &given = standard_.first().settings;
    const std::string draw = std::to_string(input.draw.value_or(0));
    if (!occasion.empty()) check.reason = fmt::format("{} ({})", check.reason.value_or(""), occasion);
    check.input =
        fmt::format("--seed {} --distribution {} --draw {}", input.seed, name_of(input.distribution), draw);
    if (input.distribution != given.distribution)
      found_.rerun_flags.push_back("--distribution=" + name_of(input.distribution));
    if (input.draw != given.draw) found_.rerun_flags.push_back("--draw=" + draw);
    found_.check = std::move(check);
  }

  Standard& standard_;
  const Suspect& suspect_;
  const ToleranceFlags& flags_;
  protocol::Evaluation first_;  ///< Its files are gone.
  Checked found_;
  bool remembers_ = false, same_inputs_ = false;
  std::int64_t timed_calls_ = 0;
  std::vector<std::string> distributions_;
};

}  // namespace

Checked check_against(Standard& standard, const Suspect& suspect, const ToleranceFlags& flags) {
  return Hearing(standard, suspect, flags).hold();
}

}  // namespace opbench::numerics
