#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "runtime/json.h"
#include "runtime/plan/plan.h"
#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

constexpr int64_t kFormat = 1;

// In the order of the enumeration.
constexpr std::array<std::string_view, 5> kAccessNames{"unknown", "none", "read", "write", "read_write"};

// Writing. People read and edit plans, so each variable and each launch takes one line.

std::string write_expr(const SizeExpr& expr) {
  if (expr.op == SizeExpr::Number) return std::to_string(expr.number);
  if (expr.op == SizeExpr::Name) return json_string(expr.name);
  return fmt::format(R"(["{}", {}])", to_string(expr.op), join(expr.operands, ", ", write_expr));
}

std::string write_exprs(const std::vector<SizeExpr>& exprs) { return "[" + join(exprs, ", ", write_expr) + "]"; }

template <class Items, class Write>
std::string write_lines(const Items& items, size_t depth, Write write) {
  if (items.empty()) return "[]";
  const std::string indent(2 * depth, ' ');
  return fmt::format("[\n{0}  {1}\n{0}]", indent, join(items, ",\n  " + indent, write));
}

std::string write_variable(const Variable& variable) {
  std::string text =
      fmt::format(R"({{"name": {}, "dtype": "{}", "shape": {}, "memory": "{}")", json_string(variable.name),
                  to_string(variable.dtype), write_exprs(variable.shape), to_string(variable.memory));
  if (variable.is_image()) text += R"(, "image": )" + write_exprs(variable.image);
  if (variable.texel) text += R"(, "texel": )" + json_string(to_string(*variable.texel));
  if (variable.lanes != 4) text += fmt::format(R"(, "lanes": {})", variable.lanes);
  if (variable.access != Access::Unknown) {
    text += R"(, "access": )" + json_string(kAccessNames.at(static_cast<size_t>(variable.access)));
  }
  return text + "}";
}

std::string write_arg(const KernelArg& arg) {
  if (const auto* name = std::get_if<std::string>(&arg)) return json_string(*name);
  const auto& [dtype, value] = std::get<ValueArg>(arg);
  const std::string start = fmt::format(R"({{"dtype": "{}", )", to_string(dtype));
  if (const auto* expr = std::get_if<SizeExpr>(&value))
    return fmt::format(R"({}"value": {}}})", start, write_expr(*expr));
  const double number = std::get<double>(value);
  // JSON has no infinity or NaN.
  if (!std::isfinite(number)) return fmt::format(R"({}"float64_bits": {}}})", start, std::bit_cast<uint64_t>(number));
  return fmt::format(R"({}"value": {:.16e}}})", start, number);
}

struct StepWriter {
  size_t depth;

  std::string list(const std::vector<Step>& steps) const {
    return write_lines(steps, depth,
                       [&](const Step::variant& step) { return std::visit(StepWriter{depth + 1}, step); });
  }

  std::string operator()(const Launch& launch) const {
    std::string text = fmt::format(R"({{"kernel": {}, "args": [{}], "global": {})", json_string(launch.kernel),
                                   join(launch.args, ", ", write_arg), write_exprs(launch.global));
    if (!launch.local.empty()) text += R"(, "local": )" + write_exprs(launch.local);
    if (launch.regroup) text += R"(, "regroup": true)";
    if (launch.line != 0) text += fmt::format(R"(, "line": {})", launch.line);
    if (launch.flops != SizeExpr()) text += R"(, "flops": )" + write_expr(launch.flops);
    if (launch.bytes != SizeExpr()) text += R"(, "bytes": )" + write_expr(launch.bytes);
    return text + "}";
  }
  std::string operator()(const ForStep& loop) const {
    return fmt::format(R"({{"for": {}, "begin": {}, "end": {}, "steps": {}}})", json_string(loop.name),
                       write_expr(loop.begin), write_expr(loop.end), list(loop.body));
  }
  std::string operator()(const IfStep& branch) const {
    return fmt::format(R"({{"if": {}, "then": {}, "else": {}}})", write_expr(branch.condition), list(branch.then_steps),
                       list(branch.else_steps));
  }
  std::string operator()(const LetStep& let) const {
    return fmt::format(R"({{"let": {}, "value": {}}})", json_string(let.name), write_expr(let.value));
  }
  std::string operator()(const AssertStep& check) const {
    return fmt::format(R"({{"assert": {}, "message": {}, "line": {}}})", write_expr(check.condition),
                       json_string(check.message), check.line);
  }
  std::string operator()(const ReturnStep&) const { return R"({"return": true})"; }
};

std::string write_function(const FunctionPlan& function) {
  return fmt::format("{{\n    \"name\": {},\n    \"params\": {},\n    \"temporaries\": {},\n    \"steps\": {}\n  }}",
                     json_string(function.name), write_lines(function.params, 2, write_variable),
                     write_lines(function.temporaries, 2, write_variable), StepWriter{2}.list(function.steps));
}

// Reading.

/// The value from the first one to `last` that `spell` gives this name.
template <class Enum, class Spell>
Enum read_choice(const JsonValue& json, Enum last, Spell spell) {
  const std::string text = json.string();
  std::string choices;
  for (int index = 0; index <= static_cast<int>(last); ++index) {
    const std::string_view name = spell(static_cast<Enum>(index));
    if (name == text) return static_cast<Enum>(index);
    choices += fmt::format("{}`{}`", index > 0 ? ", " : "", name);
  }
  json.fail(fmt::format("is `{}`, and must be one of {}", text, choices));
}

DType read_dtype(const JsonValue& json) {
  return read_choice(json, DType::Float64, [](DType dtype) { return to_string(dtype); });
}

SizeExpr read_expr(const JsonValue& json) {
  if (json.is_string()) return SizeExpr(json.string());
  if (!json.is_array()) return json.integer();
  const std::vector<JsonValue> items = json.items();
  const std::optional<SizeExpr::Op> op = parse_size_op(items.empty() ? "" : items[0].string());
  if (!op) json.fail("must start with an operator, such as `mul`");
  if (items.size() - 1 != operand_count(*op)) json.fail(fmt::format("needs {} operands", operand_count(*op)));
  std::vector<SizeExpr> operands(items.size() - 1);
  std::transform(items.begin() + 1, items.end(), operands.begin(), read_expr);
  return {*op, std::move(operands)};
}

template <class Read>
auto read_optional_list(const JsonValue& json, const std::string& key, Read read) {
  const std::optional<JsonValue> list = json.find(key);
  return list ? list->map(read) : decltype(list->map(read))();
}

uint32_t read_line(const JsonValue& json) {
  const std::optional<JsonValue> line = json.find("line");
  return line ? static_cast<uint32_t>(line->integer()) : 0;
}

Variable read_variable(const JsonValue& json) {
  Variable variable{json["name"].string(), read_dtype(json["dtype"])};
  variable.memory = read_choice(json["memory"], MemoryKind::Scalar, [](MemoryKind kind) { return to_string(kind); });
  if (variable.memory != MemoryKind::Scalar || json.find("shape")) variable.shape = json["shape"].map(read_expr);
  variable.image = read_optional_list(json, "image", read_expr);
  if (const auto texel = json.find("texel")) variable.texel = read_dtype(*texel);
  if (const auto lanes = json.find("lanes"))
    variable.lanes = static_cast<int>(std::clamp<int64_t>(lanes->integer(), 0, 5));
  if (const auto access = json.find("access")) {
    variable.access =
        read_choice(*access, Access::ReadWrite, [](Access a) { return kAccessNames.at(static_cast<size_t>(a)); });
  }
  return variable;
}

KernelArg read_arg(const JsonValue& json) {
  if (json.is_string()) return json.string();
  const DType dtype = read_dtype(json["dtype"]);
  if (const auto bits = json.find("float64_bits")) return ValueArg{dtype, std::bit_cast<double>(bits->integer())};
  const JsonValue value = json["value"];
  return is_float(dtype) && value.is_float() ? ValueArg{dtype, value.number()} : ValueArg{dtype, read_expr(value)};
}

Launch read_launch(const JsonValue& json) {
  Launch launch{json["kernel"].string(), json["args"].map(read_arg), json["global"].map(read_expr),
                read_optional_list(json, "local", read_expr), read_line(json)};
  if (const auto flops = json.find("flops")) launch.flops = read_expr(*flops);
  if (const auto bytes = json.find("bytes")) launch.bytes = read_expr(*bytes);
  if (const auto regroup = json.find("regroup")) launch.regroup = regroup->boolean();
  return launch;
}

Step read_step(const JsonValue& json) {
  if (const auto name = json.find("for")) {
    return ForStep{name->string(), read_expr(json["begin"]), read_expr(json["end"]), json["steps"].map(read_step)};
  }
  if (const auto condition = json.find("if")) {
    return IfStep{read_expr(*condition), json["then"].map(read_step), read_optional_list(json, "else", read_step)};
  }
  if (const auto name = json.find("let")) return LetStep{name->string(), read_expr(json["value"])};
  if (const auto condition = json.find("assert")) {
    return AssertStep{read_expr(*condition), json["message"].string(), read_line(json)};
  }
  if (json.find("return")) return ReturnStep{};
  return read_launch(json);
}

FunctionPlan read_function(const JsonValue& json) {
  FunctionPlan function{json["name"].string(), json["params"].map(read_variable),
                        read_optional_list(json, "temporaries", read_variable), json["steps"].map(read_step)};
  validate(function);
  return function;
}

}  // namespace

std::string to_json(const Plan& plan) {
  std::string keys = plan.id.empty() ? "" : fmt::format(R"("id": {}, )", json_string(plan.id));
  if (!plan.build_options.empty()) keys += fmt::format(R"("build_options": {}, )", json_string(plan.build_options));
  return fmt::format("{{\"format\": {}, {}\"functions\": {}}}\n", kFormat, keys,
                     write_lines(plan.functions, 0, write_function));
}

Plan parse_plan(std::string_view json) {
  const JsonValue root = JsonValue::parse(json);
  if (const int64_t format = root["format"].integer(); format != kFormat) {
    throw InputError(fmt::format("it has format {}, and this release of tir2cl reads format {}", format, kFormat));
  }
  Plan plan{root["functions"].map(read_function)};
  if (const auto options = root.find("build_options")) plan.build_options = options->string();
  if (const auto id = root.find("id")) plan.id = id->string();
  std::set<std::string_view> names;
  for (const FunctionPlan& function : plan.functions) {
    if (!names.insert(function.name).second) throw InputError(fmt::format("it has two functions `{}`", function.name));
  }
  return plan;
}

}  // namespace tir2cl::runtime
