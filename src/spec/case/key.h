#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "spec/case/case.h"
#include "text/json.h"

namespace opbench::spec {

/// Gives keys to cases, or to PARAM's result rows, in order, numbering those that are identical.
class KeyMaker {
 public:
  KeyMaker();
  ~KeyMaker();
  std::string next(const std::string& op_name, const Json& config, const CaseSettings& settings = {});

 private:
  struct Seen;
  std::unique_ptr<Seen> seen_;
};

/// A variant's key comes from its baseline's, so adding a variant changes the key of no other case.
std::string key_of_variant(const Variant& variant, const std::string& op_name, const CaseSettings& settings);

}  // namespace opbench::spec
