#include "results/follow_ups.h"

namespace opbench::results {
namespace {

void for_each_option(auto& options, const auto& visit) {
  visit("rtol", options.rtol);
  visit("atol", options.atol);
  visit("memory", options.memory);
}

}  // namespace

void to_json(Json& json, const FollowUpOptions& options) {
  json = options.foreign;
  for_each_option(options, [&](const char* name, const auto& value) { write_field(json, name, value); });
}

void from_json(const Json& json, FollowUpOptions& options) {
  options.foreign = json;
  for_each_option(options, [&](const char* name, auto& value) {
    read_field(json, name, value);
    if (value) options.foreign.erase(name);
  });
}

}  // namespace opbench::results
