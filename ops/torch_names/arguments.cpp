#include "ops/torch_names/arguments.h"

#include <algorithm>

#include "text/error.h"
#include "text/strings.h"

namespace opbench::ops::python {

std::int64_t choice(PythonCall& call, std::string_view name, const std::vector<std::string>& choices) {
  const auto given = call.text(name);
  const auto found = std::find(choices.begin(), choices.end(), given);
  if (found != choices.end()) return found - choices.begin();
  throw InputError(
      text::concat('"', name, "\" must be one of ", text::join(choices, ", "), ", not \"", given, "\"."));
}

void number_choice(PythonCall& call, std::string_view name, const std::vector<std::string>& choices) {
  call.set(name, {choice(call, name, choices)});
}

void unsupported(const std::string& option, const std::string& instead) {
  throw InputError(option + " is not supported. Time " + instead + ", or the whole as a TorchScript model.");
}

std::size_t spatial_dims(const PythonCall& call) {
  return call.target[call.target.find_first_of("123")] - '0';
}

std::vector<std::int64_t> last_sizes(PythonCall& call, std::string_view name, std::size_t count) {
  auto shape = call.tensor(name).shape;
  shape.insert(shape.begin(), count, 1);
  return {shape.end() - static_cast<std::ptrdiff_t>(count), shape.end()};
}

std::vector<std::int64_t> per_dimension(PythonCall& call, std::string_view name, std::size_t count) {
  auto values = call.integers(name, count);
  if (values.size() == count) return values;
  throw InputError(
      text::concat('"', name, "\" must be one integer or ", count, ", not ", values.size(), "."));
}

}  // namespace opbench::ops::python
