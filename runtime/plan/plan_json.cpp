#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "runtime/json.h"
#include "runtime/json_writer.h"
#include "runtime/plan/plan.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

constexpr int64_t kNewestFormat = 2;

// In the order of the enumeration.
constexpr std::array<std::string_view, 5> kAccessNames{"unknown", "none", "read", "write", "read_write"};

// Writing.

template <class Items, class Write>
Json write_list(const Items& items, Write write) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(write(item));
  return list;
}

Json write_expr(const SizeExpr& expr) {
  if (expr.op == SizeExpr::Number) return expr.number;
  if (expr.op == SizeExpr::Name) return expr.name;
  Json call = write_list(expr.operands, write_expr);
  call.insert(call.begin(), Json(to_string(expr.op)));
  return call;
}

Json write_variable(const Variable& variable) {
  Json json{{"name", variable.name},
            {"dtype", to_string(variable.dtype)},
            {"shape", write_list(variable.shape, write_expr)},
            {"memory", to_string(variable.memory)}};
  if (variable.is_image()) json["image"] = write_list(variable.image, write_expr);
  if (variable.texel) json["texel"] = to_string(*variable.texel);
  if (variable.lanes != 4) json["lanes"] = variable.lanes;
  if (variable.access != Access::Unknown) json["access"] = kAccessNames.at(static_cast<size_t>(variable.access));
  if (variable.is_constant) json["constant"] = true;
  if (variable.is_result) json["result"] = true;
  if (variable.block) json["block"] = *variable.block;
  return json;
}

Json write_arg(const KernelArg& arg) {
  if (const auto* name = std::get_if<std::string>(&arg)) return *name;
  const auto& [dtype, value] = std::get<ValueArg>(arg);
  Json json = Json::object({{"dtype", to_string(dtype)}});
  if (const auto* expr = std::get_if<SizeExpr>(&value)) {
    json["value"] = write_expr(*expr);
  } else if (const double number = std::get<double>(value); std::isfinite(number)) {
    json["value"] = number;
  } else {
    // JSON has no infinity or NaN.
    json["float64_bits"] = std::bit_cast<uint64_t>(number);
  }
  return json;
}

struct StepWriter {
  static Json list(const std::vector<Step>& steps) {
    return write_list(steps, [](const Step::variant& step) { return std::visit(StepWriter(), step); });
  }

  Json operator()(const Launch& launch) const {
    Json json{{"kernel", launch.kernel},
              {"args", write_list(launch.args, write_arg)},
              {"global", write_list(launch.global, write_expr)}};
    if (!launch.local.empty()) json["local"] = write_list(launch.local, write_expr);
    if (launch.regroup) json["regroup"] = true;
    if (!launch.layer.empty()) json["layer"] = launch.layer;
    if (launch.line != 0) json["line"] = launch.line;
    if (launch.flops != SizeExpr()) json["flops"] = write_expr(launch.flops);
    if (launch.bytes != SizeExpr()) json["bytes"] = write_expr(launch.bytes);
    return json;
  }
  Json operator()(const ForStep& loop) const {
    return {{"for", loop.name},
            {"begin", write_expr(loop.begin)},
            {"end", write_expr(loop.end)},
            {"steps", list(loop.body)}};
  }
  Json operator()(const IfStep& branch) const {
    return {{"if", write_expr(branch.condition)}, {"then", list(branch.then_steps)}, {"else", list(branch.else_steps)}};
  }
  Json operator()(const LetStep& let) const { return {{"let", let.name}, {"value", write_expr(let.value)}}; }
  Json operator()(const AssertStep& check) const {
    return {{"assert", write_expr(check.condition)}, {"message", check.message}, {"line", check.line}};
  }
  Json operator()(const ReturnStep&) const { return Json::object({{"return", true}}); }
};

Json write_function(const FunctionPlan& function) {
  Json json{{"name", function.name},
            {"params", write_list(function.params, write_variable)},
            {"temporaries", write_list(function.temporaries, write_variable)}};
  if (!function.set_up.empty()) json["setup"] = write_list(function.set_up, StepWriter());
  json["steps"] = StepWriter::list(function.steps);
  return json;
}

/// A reader of format 1 would pass over a set-up. It loses only speed and memory by ignoring `result` and `block`.
int64_t format_of(const Plan& plan) {
  const auto has_constants = [](const FunctionPlan& function) {
    return !function.set_up.empty() || std::ranges::any_of(function.params, &Variable::is_constant);
  };
  return std::ranges::any_of(plan.functions, has_constants) ? 2 : 1;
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
  if (const auto constant = json.find("constant")) variable.is_constant = constant->boolean();
  if (const auto result = json.find("result")) variable.is_result = result->boolean();
  if (const auto block = json.find("block")) {
    if (!std::in_range<uint32_t>(block->integer())) block->fail("must be the number of a block, counted from 0");
    variable.block = block->integer();
  }
  return variable;
}

KernelArg read_arg(const JsonValue& json) {
  if (json.is_string()) return json.string();
  const DType dtype = read_dtype(json["dtype"]);
  if (const auto bits = json.find("float64_bits")) {
    if (!is_float(dtype)) bits->fail("needs a `dtype` that is a float");
    return ValueArg{dtype, std::bit_cast<double>(bits->integer())};
  }
  const JsonValue value = json["value"];
  return is_float(dtype) && value.is_float() ? ValueArg{dtype, value.number()} : ValueArg{dtype, read_expr(value)};
}

Launch read_launch(const JsonValue& json) {
  Launch launch{json["kernel"].string(), json["args"].map(read_arg), json["global"].map(read_expr),
                read_optional_list(json, "local", read_expr), read_line(json)};
  if (const auto flops = json.find("flops")) launch.flops = read_expr(*flops);
  if (const auto bytes = json.find("bytes")) launch.bytes = read_expr(*bytes);
  if (const auto regroup = json.find("regroup")) launch.regroup = regroup->boolean();
  if (const auto layer = json.find("layer")) launch.layer = layer->string();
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
                        read_optional_list(json, "temporaries", read_variable), json["steps"].map(read_step),
                        read_optional_list(json, "setup", read_launch)};
  validate(function);
  return function;
}

}  // namespace

std::string to_json(const Plan& plan) {
  Json json = Json::object({{"format", format_of(plan)}});
  if (!plan.id.empty()) json["id"] = plan.id;
  if (!plan.build_options.empty()) json["build_options"] = plan.build_options;
  json["functions"] = write_list(plan.functions, write_function);
  // People read and edit plans, so each variable and each launch takes one line.
  return json_text(json, {"functions", "params", "temporaries", "setup", "steps", "then", "else"});
}

Plan parse_plan(std::string_view json) {
  const JsonValue root = JsonValue::parse(json);
  if (const int64_t format = root["format"].integer(); format < 1 || format > kNewestFormat) {
    throw InputError(
        fmt::format("it has format {}, and this release of tir2cl reads formats 1 to {}", format, kNewestFormat));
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
