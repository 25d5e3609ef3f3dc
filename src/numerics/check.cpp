#include "numerics/check.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "numerics/judge.h"
#include "text/strings.h"

namespace opbench::numerics {
namespace {

Check not_checked(const std::string& reason) { return {.reason = reason.substr(0, reason.find('\n'))}; }

constexpr auto random_reason = "the operator is random";

Evaluated in_float64(const Subject& subject, const Evaluated& like, double perturbation = 0,
                     std::uint64_t draw = 0) {
  return evaluate(subject.worker,
                  {.subject = subject.c,
                   .settings = subject.settings,
                   .reference = protocol::Reference{like.output_gradient_dtypes, perturbation, draw}});
}

/// Whether anything went into or came out of `reference` in another dtype.
bool is_wider(const Evaluated& reference, const Evaluated& actual) {
  const auto dtype = &protocol::TensorFile::dtype;
  const auto results = [](const Evaluated& run) {
    return run.tensors | std::views::filter([](const auto& tensor) { return tensor.pass.has_value(); });
  };
  return reference.precision != actual.precision ||
         !std::ranges::equal(results(reference), results(actual), {}, dtype, dtype);
}

std::optional<std::string> changed_dtype(const Evaluated& a, const Evaluated& b) {
  for (const protocol::TensorFile& tensor : b.tensors) {
    const protocol::TensorFile* other = a.find(tensor.name);
    if (tensor.pass && !tensor.unspecified && other != nullptr && other->dtype != tensor.dtype)
      return text::concat(tensor.name, ": it is ", tensor.dtype, " against ", other->dtype);
  }
  return {};
}

Perturbed perturbed(const Subject& subject, const Evaluated& like) {
  return [&](double amount, std::uint64_t draw) -> std::optional<Evaluated> {
    try {
      return in_float64(subject, like, amount, draw);
    } catch (const client::RequestError&) {
      return std::nullopt;
    }
  };
}

}  // namespace

Check check_against_float64(const Subject& subject, const Evaluated& actual, const ToleranceFlags& flags) {
  if (actual.random) return not_checked(random_reason);
  Evaluated reference;
  try {
    reference = in_float64(subject, actual);
  } catch (const client::RequestError& error) {
    if (error.status == results::Status::crashed || std::strstr(error.what(), protocol::no_room)) throw;
    return not_checked(std::string("there is no float64 reference: ") + error.what());
  }
  if (reference.random) return not_checked(random_reason);
  if (subject.worker.info().device == "cpu" && !is_wider(reference, actual)) {
    return not_checked("the reference would be this very computation");
  }
  return judge(reference, actual, flags, perturbed(subject, actual));
}

Check check_sides(const Subject& a, const Subject& b, const ToleranceFlags& flags) {
  const Evaluated from_a = evaluate(a.worker, {.subject = a.c, .settings = a.settings});
  const Evaluated from_b = evaluate(b.worker, {.subject = b.c, .settings = b.settings});
  if (from_a.random && from_b.random) return not_checked(random_reason);
  if (from_a.random != from_b.random)
    return {.verdict = CheckOutcome::mismatch,
            .reason = from_a.random ? "only A is random" : "only B is random"};
  Check check = judge(from_a, from_b, flags, perturbed(a, from_a));
  // Tolerances follow the coarser dtype, so a side that gave up precision for speed would pass them.
  if (auto change = a.c.key == b.c.key ? changed_dtype(from_a, from_b) : std::nullopt)
    std::tie(check.verdict, check.reason) = std::pair(CheckOutcome::mismatch, std::move(change));
  return check;
}

}  // namespace opbench::numerics
