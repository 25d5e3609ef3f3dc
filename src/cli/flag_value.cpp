#include "cli/flag_value.h"

#include "text/strings.h"

namespace opbench::cli {

FlagValue value_of(const CLI::Option& option) {
  if (option.get_items_expected_max() == 0) return {};
  // CLI11 puts what each validator accepts after the type, as in "TEXT:{cpu,cuda}".
  const std::string type = option.get_type_name();
  FlagValue value{.name = type.substr(0, type.find(':')), .optional = option.get_expected_min() == 0};
  if (const std::size_t open = type.find('{'); open != std::string::npos)
    value.choices = text::split(type.substr(open + 1, type.find('}') - open - 1), ',');
  else if (value.name.find('|') != std::string::npos && value.name == text::lower(value.name))
    value.choices = text::split(value.name, '|');
  if (value.name == "INT" || value.name == "UINT") value.name = "N";
  return value;
}

std::vector<std::string> names_of_flag(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back('-' + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  return names;
}

}  // namespace opbench::cli
