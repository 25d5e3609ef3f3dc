#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "text/json.h"

namespace opbench::spec {

/// Gives keys to cases, or to PARAM's result rows, in order, numbering those that are identical.
class KeyMaker {
 public:
  KeyMaker();
  ~KeyMaker();
  std::string next(const std::string& op_name, const Json& config);

 private:
  struct Seen;
  std::unique_ptr<Seen> seen_;
};

}  // namespace opbench::spec
