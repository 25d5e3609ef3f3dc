#pragma once

#include <string>
#include <string_view>

#include "spec/syntax/document.h"

// PyTorch's operator logs, which list the calls that a model made:
//
//   Operator: aten.addmm.default
//   cnt: 12, ((T([768], f16), T([2048, 768], f16), T([768, 768], f16, stride=(1, 768))), {})
//
// After the count come the arguments and the keyword arguments, as Python literals. They are parsed, and
// nothing in them is run.
namespace opbench::spec {

bool is_operator_log(std::string_view text);

/// A config with one case for each distinct call, located at the line where the log first has that call.
/// Throws InputError, which begins with `name` and the line.
Document parse_operator_log(std::string_view text, const std::string& name);

/// Whether a case with this config came from a log. Its author cannot mend a call that this PyTorch lacks, so
/// such a case is skipped, where any other would be an error.
bool is_logged_call(const Json& config);

}  // namespace opbench::spec
