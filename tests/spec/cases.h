#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "spec/expand/sweep.h"
#include "tests/spec/config_text.h"
#include "text/error.h"

namespace opbench::spec {

using Texts = std::vector<std::string>;
using testing::HasSubstr;

inline std::vector<Case> cases_of(const Sweep& sweep) {
  std::vector<Case> cases;
  for (const auto next = sweep.cases(); auto one = next();) cases.push_back(std::move(*one));
  EXPECT_EQ(cases.size(), sweep.size());
  return cases;
}

inline std::vector<Case> cases_of(const std::string& text) { return cases_of(sweep_of_text(text)); }

/// Each case as "ID ARGUMENTS".
template <typename Source>
Texts listing(const Source& source) {
  Texts lines;
  for (const Case& one : cases_of(source)) lines.push_back(one.id + " " + describe(one.config));
  return lines;
}

template <typename Action>
std::string error_from(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(no error)";
}

inline std::string error_of(const std::string& text) {
  return error_from([&] { sweep_of_text(text); });
}

/// A config of one entry. `beside_input` is more keys of the config, each followed by a comma.
inline std::string with_args(const std::string& args, const std::string& beside_input = "") {
  return R"({"op": {"config": [{)" + beside_input + R"("input": [{"args": [)" + args + "]}]}]}}";
}

inline std::string with_ranges(const std::string& entry) {
  return R"({"op": {"input_iterator": "RangeConfigIterator", "config": [{"input": [)" + entry + "]}]}}";
}

inline std::string tensor_with(const std::string& fields) { return R"({"type": "tensor", )" + fields + "}"; }

}  // namespace opbench::spec
