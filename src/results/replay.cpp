#include "results/replay.h"

namespace opbench::results {

Json coverage_fields(const std::optional<spec::RecordedStep>& step) {
  return step ? Json(*step) : Json{{"recorded_us", nullptr}, {"covered_us", nullptr}, {"uncovered", nullptr}};
}

void to_json(Json& json, const ReplayedStep& step) {
  json = step.calls;
  json.update(coverage_fields(step.coverage));
}

void from_json(const Json& json, ReplayedStep& step) {
  json.get_to(step.calls);
  if (!json.value("recorded_us", Json()).is_null()) step.coverage = json.get<spec::RecordedStep>();
}

}  // namespace opbench::results
