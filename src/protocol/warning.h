#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "protocol/settings.h"

namespace opbench::protocol {

enum class Severity {
  noise,       ///< The samples scatter. More of them help, and `ab`'s pairing cancels it.
  caveat,      ///< The time is right, of something other than what a user might expect.
  misleading,  ///< The time may be wrong.
};

struct Topic {
  std::string_view name;
  Severity severity;
  std::string_view remedy;
};

/// Every kind of warning that a row can have. docs/timing.md and docs/gpus.md explain each.
inline constexpr Topic topics[] = {
    {"drift", Severity::noise, "fix the clock speed and stop other work, or use --repeat"},
    {"outliers", Severity::noise, "trust the median, not the mean, and stop other work"},
    {"imprecise", Severity::noise, "raise --max-time"},
    {"few samples", Severity::noise, "raise --max-time"},
    {"busy machine", Severity::noise, "stop other work, or compare with opbench ab"},
    {"oversubscribed", Severity::misleading, "lower --threads"},
    {"clock resolution", Severity::misleading, "use --exec-mode continuous"},
    {"page faults", Severity::caveat,
     "to leave it out, warm up with --malloc retain, or give the operator an out= tensor"},
    {"no backward", Severity::caveat, "no backward time is reported"},
    {"autograd engine", Severity::caveat, "its time is the engine's own"},
    {"autograd off", Severity::caveat, "use --no-grad to time the other cases alike"},
    {"alias", Severity::caveat, "time the operator's out-of-place form instead"},
    {"not FBGEMM", Severity::caveat, "to time the fused kernels, --load FBGEMM's library"},
    {"no attention", Severity::caveat, "leave the sdpa setting out for this case"},
    {"packed weights", Severity::misleading, "compare it only with --cache warm"},
    {"stateful", Severity::misleading, "if it grows, as a cache does, so does the time"},
    {"skipped", Severity::misleading, "the time leaves them out"},
    {"rotation", Severity::misleading, "give --rotate a larger count, or use discrete mode"},
    {"not finite", Severity::misleading, "give the inputs a value_range that suits the operator"},
    {"in place", Severity::caveat, "the other modes restore the input for every call"},
    {"launch-bound", Severity::caveat, "eager code will not reach the device time, and --cuda-graph may"},
    {"synchronises", Severity::caveat, "see its kernels with --explain"},
    {"other stream", Severity::caveat, "make the current stream wait for that work, or use --metric kernel"},
    {"event overhead", Severity::misleading, "use --metric kernel, or --exec-mode continuous"},
    {"clocks disagree", Severity::misleading, "see the call's kernels and their streams with --explain"},
    {"no kernel", Severity::caveat,
     "if it uses another stream, --metric kernel without --cuda-graph sees that"},
    {"graph seeds", Severity::misleading, "use --exec-mode continuous, which spreads them over a block"},
    {"python override", Severity::caveat, "to time the kernel that Python runs, add --python PATH"},
    {"graph break", Severity::caveat, "the code between the graphs runs eagerly, and is in the time"},
    {"recompiled", Severity::misleading, "TORCH_LOGS=recompiles says which guard failed"},
    {"not compiled", Severity::misleading, "the time is that of eager code"},
    {"throttled", Severity::misleading, "compare them only with runs at like clocks"},
    {"profiler", Severity::misleading, "run without it for true times"},
    {"libtorch", Severity::caveat, ""},
    {"mixed repeats", Severity::misleading, "keep such runs in separate files"},
    {"impossible rate", Severity::misleading,
     "the call does less work than was counted for it: check its results with --check, and any stated count"},
    {"roofline", Severity::caveat, "its kernel saves work, or the machine was busy during the probes"},
};

/// Null for a name that is not listed, as a loaded operator's own may be.
constexpr const Topic* find_topic(std::string_view name) {
  const auto* const found = std::ranges::find(topics, name, &Topic::name);
  return found == std::end(topics) ? nullptr : found;
}

/// A topic as code names it. A name that is not in the list does not compile.
struct ListedTopic : Topic {
  consteval ListedTopic(const char* listed) : Topic(*find_topic(listed)) {}
};

/// A reason to doubt a time. It is kept as files and the public interface hold it: "topic: what was seen;
/// what to do", after "backward " if it is about that pass.
class Warning {
 public:
  Warning() = default;
  explicit Warning(std::string text) : text_(std::move(text)) {}
  /// `remedy` replaces the topic's, where that does not apply.
  Warning(ListedTopic topic, std::string_view seen, std::string_view remedy = {});

  Warning of_backward() const;
  /// With `remedy` in place of its topic's.
  Warning advising(std::string_view remedy) const;

  const std::string& text() const { return text_; }
  /// The topic with its pass: "drift", "backward drift".
  std::string heading() const { return text_.substr(0, text_.find(':')); }
  bool is(ListedTopic topic) const { return topic_name() == topic.name; }
  Severity severity() const;
  /// Forward, too, for a warning about the whole case.
  Pass pass() const;

 private:
  std::string topic_name() const;

  std::string text_;
};
inline void to_json(Json& json, const Warning& warning) { json = warning.text(); }
inline void from_json(const Json& json, Warning& warning) { warning = Warning(json.get<std::string>()); }

}  // namespace opbench::protocol
