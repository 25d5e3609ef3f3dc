#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "spec/case/case.h"

namespace opbench::spec {

/// An operator name that stands for Python code. Running it runs that code, so such a name may come from a
/// config or a command line, and never from a trace, a log or a result file.
struct PythonName {
  enum class Form {
    file,     ///< "kernels.py:rms_norm"
    module,   ///< "package.module:name"
    lambda,   ///< "lambda x, i: x[:, i]"
    problem,  ///< "19_ReLU.py": a KernelBench problem, or a candidate for one.
  };
  Form form;
  std::string source;     ///< The file, the module, or all of the lambda.
  std::string attribute;  ///< What follows the colon after a file or a module. It may have dots.
};

/// Nothing for any other operator's name.
std::optional<PythonName> python_name(std::string_view op_name);

/// Whether --load imports this file, where it would open any other as a library.
inline bool is_python_file(std::string_view path) { return path.ends_with(".py"); }

/// Whether only a worker that Python hosts can run the case.
bool needs_python(const Case& c);

/// Where the code that a case names would be, if that can be told without Python.
std::optional<std::filesystem::path> python_source(const Case& c);

}  // namespace opbench::spec
