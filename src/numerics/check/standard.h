#pragma once

#include <optional>
#include <string>

#include "numerics/check/judge.h"
#include "numerics/check/trial.h"

namespace opbench::numerics {

/// What the results of a case are held to: its baseline, or if it has none the case itself, in float64.
class Standard {
 public:
  enum class Kind {
    baseline,
    itself,        ///< In a process of its own, as code from outside PyTorch needs.
    same_process,  ///< Itself too.
  };

  /// `own` is its first call in its own dtype. The reference for that call is made at once, and so this
  /// throws as Worker::ask does.
  Standard(Kind kind, CaseInWorker runner, Evaluated own, Trial first, client::Worker& subject);

  bool is_baseline() const { return kind_ == Kind::baseline; }
  bool shares_the_process() const { return kind_ == Kind::same_process; }
  const spec::Case& c() const { return runner_.c; }
  const Evaluated& own() const { return own_; }
  const Trial& first() const { return first_; }

  /// Why agreeing with it proves nothing, if that is so. Disagreeing may still show a fault.
  const std::optional<std::string>& weakness() const { return weakness_; }
  /// Gives up the reference for the first input. Nothing if values cannot be compared at all.
  std::optional<Evaluated> take_first_reference() { return std::exchange(first_reference_, std::nullopt); }

  /// Nothing if the input lies outside the operator's domain: if the reference fails on it, has more NaNs and
  /// infinities than on the first input, or has values that the case's dtypes cannot hold.
  std::optional<Evaluated> reference(const Trial& trial) const;
  /// A baseline's results in its own dtype. Nothing if it fails, or is no baseline.
  std::optional<Evaluated> as_given(const Trial& trial) const;
  /// What `judge` may use to tell rounding from a fault. The standard must outlive it.
  Allowances allowances(const Trial& trial) const;

  /// Whether a call's results depend on the calls before it, as with a cache or a moving average. Only its
  /// first call can then be made again.
  bool remembers_calls();

 private:
  Evaluated run_reference(Trial trial, double perturbation = 0, std::uint64_t attempt = 0) const;
  void make_first_reference(client::Worker& subject);

  Kind kind_;
  CaseInWorker runner_;
  Evaluated own_;
  Trial first_;
  bool in_float64_ = true;
  client::Worker* reference_worker_;
  std::optional<std::string> weakness_;
  std::optional<Evaluated> first_reference_;
  std::map<std::string, Errors> usual_;  ///< Each result of the first reference, against itself.
  std::optional<bool> remembers_;
};

}  // namespace opbench::numerics
