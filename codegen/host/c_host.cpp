// Writes a plan as C. Each function of the plan gets the templates of c_templates.h, whose gaps hold one C statement
// for each of its steps. The helpers that those statements call are in c_support.cpp.

#include "codegen/host/c_host.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "codegen/host/c_support.h"
#include "codegen/host/c_templates.h"
#include "codegen/host/c_text.h"
#include "codegen/host/weights_file.h"
#include "runtime/c_string.h"
#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::codegen {

using namespace c_templates;
using namespace runtime;

namespace {

/// Text of the input, fit for a comment.
std::string comment_text(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~' || c == '?' || c == '\\'; }, '_');
  for (const std::string_view mark : {"*/", "/*"}) {
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at)) text[at] = '_';
  }
  return text;
}

std::string describe(const Variable& param) {
  const auto list = [](const std::vector<SizeExpr>& exprs, std::string_view separator) {
    return join(exprs, separator, [](const SizeExpr& expr) { return to_string(expr); });
  };
  if (param.memory == MemoryKind::Scalar) return std::string(to_string(param.dtype));
  const std::string tensor = fmt::format("{}[{}]", to_string(param.dtype), list(param.shape, ", "));
  if (!param.is_image()) return tensor + " in a buffer";
  return fmt::format("{} in {}an RGBA {} {} of {}", tensor, param.lanes == 1 ? "channel 0 of " : "",
                     to_string(param.texel.value_or(param.dtype)), to_string(param.memory), list(param.image, " x "));
}

/// The array of lines that holds a kernel's source. C99 promises no more than 4095 characters in one string.
std::string kernel_lines(const KernelSource& kernel) {
  constexpr size_t kMaxPiece = 1000;
  std::string text = fmt::format("\nstatic const char *source_of_{}[] = {{\n", kernel.name);
  std::string_view rest = kernel.source;
  do {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), kMaxPiece) + 1);
    text += fmt::format("    {},\n", c_string(line));
    rest.remove_prefix(line.size());
  } while (!rest.empty());
  return text + "};\n";
}

/// C that reads the scalar in `argv[word]`. A half is given by its bits.
std::string c_parse(DType dtype, size_t word) {
  if (is_float(dtype) && dtype != DType::Float16) return fmt::format("t2c_real(d, argv[{}])", word);
  const size_t bits = 8 * byte_size(dtype);
  const std::string range = dtype == DType::Bool       ? "0, 1"
                            : is_signed_integer(dtype) ? fmt::format("INT{0}_MIN, INT{0}_MAX", bits)
                                                       : fmt::format("0, UINT{}_MAX", bits);
  return fmt::format("t2c_integer(d, argv[{}], {})", word, range);
}

class FunctionWriter {
 public:
  FunctionWriter(const FunctionPlan& function, std::string name, const HostOptions& options)
      : function_(function), name_(std::move(name)), padding_(options.padding), loads_weights_(options.loads_weights) {
    validate(function);
    for (const Variable& param : function.params) {
      slots_.emplace(param.name, slots_.size());
      if (!loads_weights_ || !param.is_constant) inputs_.push_back(param);
    }
    size_t count = slots_.size();
    std::map<uint32_t, size_t> blocks;
    for (const Variable& temporary : function.temporaries) {
      temporaries_.emplace(temporary.name, &temporary);
      const size_t slot = temporary.block ? blocks.try_emplace(*temporary.block, count).first->second : count;
      slots_.emplace(temporary.name, slot);
      count = std::max(count, slot + 1);
    }
    slot_count_ = count;
    for (const std::string& size : symbolic_sizes(function))
      inputs_.push_back({size, DType::Int64, {}, MemoryKind::Scalar});
    for (const Variable& input : inputs_) define(input.name, input.dtype);
    inputs_scope_ = scope_;
    for (const Launch* launch : launches_in(function)) kernels_.emplace(launch->kernel, kernels_.size());
  }

  std::string declarations() const {
    const std::string table = join(inputs_, "", [&](const Variable& input) {
      return fmt::format(" *   {}: {}\n", identifier(input), comment_text(describe(input)));
    });
    return fmt::format(kDeclarations, fmt::arg("f", name_), fmt::arg("table", table),
                       fmt::arg("host_params", params(true)), fmt::arg("device_params", params(false))) +
           (loads_weights_ ? fmt::format(kLoadDeclarations, fmt::arg("f", name_)) : "");
  }

  std::string definitions(const std::string& build_options) {
    std::string builds;
    for (const auto& [kernel, index] : kernels_) {
      builds += fmt::format(
          "  self->kernels[{0}] = t2c_build(d, \"{1}\", source_of_{1},\n      sizeof source_of_{1} / sizeof(char *), "
          "{2});\n",
          index, kernel, c_string(build_options));
    }
    const std::string loading = loads_weights_ ? load_definitions() : "";
    if (loads_weights_)
      line("if (!t2c_require(d, self->loaded, \"the weights have not been loaded\")) return d->status;");
    std::string uploads;
    std::string downloads;
    std::string args;
    for (const Variable& input : inputs_) {
      line("(void){};", identifier(input));
      if (input.memory == MemoryKind::Scalar) {
        args += ", " + identifier(input);
        continue;
      }
      const size_t slot = slots_.at(input.name);
      const std::string memory = fmt::format("d, &self->memory[{0}], &layout{0}", slot);
      uploads += fmt::format("  const t2c_layout layout{} = {};\n", slot, c_layout(input, scope_, padding_));
      uploads += input.is_result ? fmt::format("  t2c_reserve({});\n", memory)
                                 : fmt::format("  t2c_upload({}, {});\n", memory, identifier(input));
      if (may_write(input.access)) downloads += fmt::format("  t2c_download({}, {});\n", memory, identifier(input));
      args += fmt::format(", self->memory[{}].mem", slot);
    }
    if (!loads_weights_) write_set_up();
    write_steps(function_.steps);
    return fmt::format(kDefinitions, fmt::arg("f", name_), fmt::arg("kernel_count", kernels_.size()),
                       fmt::arg("memory_count", slot_count_), fmt::arg("builds", builds),
                       fmt::arg("device_params", params(false)), fmt::arg("host_params", params(true)),
                       fmt::arg("steps", steps_), fmt::arg("uploads", uploads), fmt::arg("enqueue_args", args),
                       fmt::arg("downloads", downloads)) +
           loading;
  }

  std::string main() const {
    std::string scalars;
    std::string tensors;
    std::string writes;
    size_t word = loads_weights_ ? 1 : 0;
    if (loads_weights_) scalars = fmt::format("  {}_load(self, argv[1]);\n", name_);
    for (const Variable& input : inputs_) {
      ++word;
      const std::string& name = identifier(input);
      if (input.memory == MemoryKind::Scalar) {
        scalars += fmt::format("  const {0} {1} = ({0}){2};\n", c_type(input.dtype), name, c_parse(input.dtype, word));
        continue;
      }
      const std::string bytes =
          fmt::format("(size_t)t2c_times(d, {}, {})", c_elements(input, inputs_scope_), byte_size(input.dtype));
      tensors += fmt::format("  void *{} = t2c_load(d, argv[{}], {});\n", name, word, bytes);
      if (may_write(input.access)) writes += fmt::format("  t2c_save(argv[{}], {}, {});\n", word, name, bytes);
      writes += fmt::format("  free({});\n", name);
    }
    return fmt::format(
        kMain, fmt::arg("f", name_), fmt::arg("count", word + 1),
        fmt::arg("usage", c_string((loads_weights_ ? " WEIGHTS" : "") +
                                   join(inputs_, "", [](const Variable& input) { return " " + input.name; }))),
        fmt::arg("reads", scalars + tensors), fmt::arg("writes", writes),
        fmt::arg("args", join(inputs_, "", [&](const Variable& input) { return ", " + identifier(input); })));
  }

  void operator()(const Launch& launch) {
    const auto extents = [&](const std::vector<SizeExpr>& exprs) {
      return exprs.empty()
                 ? "NULL"
                 : "(const int64_t[]){" + join(exprs, ", ", [&](const SizeExpr& e) { return c_expr(e, scope_); }) + "}";
    };
    const std::string indent(2 * depth_ + 8, ' ');
    const std::string args =
        join(launch.args, "", [&](const KernelArg& arg) { return "\n" + indent + kernel_arg(arg) + ","; });
    line("t2c_launch(d, self->kernels[{}], \"{}\", {},", kernels_.at(launch.kernel), launch.kernel,
         launch.global.size());
    line("    {}, {}, {}, {});", extents(launch.global), extents(launch.local), launch.args.size(),
         args.empty() ? "NULL" : "(const t2c_arg[]){" + args + "}");
  }

  void operator()(const ForStep& loop) {
    const CScope outer = scope_;
    line("for (int64_t {0} = {1}; d->status == CL_SUCCESS && {0} < {2}; ++{0}) {{", define(loop.name),
         c_expr(loop.begin, outer), c_expr(loop.end, outer));
    write_block(loop.body);
    scope_ = outer;
    line("}}");
  }

  void operator()(const IfStep& branch) {
    line("if ({} != 0) {{", c_expr(branch.condition, scope_));
    write_block(branch.then_steps);
    if (!branch.else_steps.empty()) line("}} else {{");
    write_block(branch.else_steps);
    line("}}");
  }

  void operator()(const LetStep& let) {
    const std::string value = c_expr(let.value, scope_);
    line("const int64_t {0} = {1}; (void){0};", define(let.name), value);
  }

  void operator()(const AssertStep& check) {
    line("if (!t2c_require(d, {}, {})) return d->status;", c_expr(check.condition, scope_),
         c_string(check.message.substr(0, 1000)));
  }

  void operator()(const ReturnStep&) { line("return d->status;"); }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    steps_.append(2 * depth_, ' ').append(fmt::format(format, std::forward<Args>(args)...)).push_back('\n');
  }

  /// The prefix keeps the plan's names clear of C's keywords, macros and our own variables.
  std::string define(const std::string& name, DType dtype = DType::Int64) {
    return (scope_[name] = {names_.fresh("v_" + name), dtype}).identifier;
  }

  const std::string& identifier(const Variable& input) const { return inputs_scope_.at(input.name).identifier; }

  std::string params(bool on_host) const {
    return join(inputs_, "", [&](const Variable& input) {
      if (input.memory == MemoryKind::Scalar) return fmt::format(", {} {}", c_type(input.dtype), identifier(input));
      if (!on_host) return ", cl_mem " + identifier(input);
      return fmt::format(", {}{} *{}", may_write(input.access) ? "" : "const ", c_type(input.dtype), identifier(input));
    });
  }

  /// Also writes the allocation of a temporary, before the first launch that needs it.
  std::string kernel_arg(const KernelArg& arg) {
    const auto* name = std::get_if<std::string>(&arg);
    if (name == nullptr) return c_value_arg(std::get<ValueArg>(arg), scope_);
    const auto temporary = temporaries_.find(*name);
    if (temporary == temporaries_.end() && scope_.contains(*name))
      return fmt::format("{{sizeof {0}, &{0}}}", scope_.at(*name).identifier);
    const std::string memory = fmt::format("self->memory[{}]", slots_.at(*name));
    if (temporary != temporaries_.end() && scope_.emplace(*name, CVariable()).second)
      line("t2c_reserve(d, &{}, &(const t2c_layout){});", memory, c_layout(*temporary->second, scope_, padding_));
    return fmt::format("{{sizeof(cl_mem), &{}.mem}}", memory);
  }

  void write_set_up() {
    for (const Launch& launch : function_.set_up) (*this)(launch);
  }

  std::string load_definitions() {
    const WeightsLayout layout(function_);
    for (size_t param = 0; param < function_.params.size(); ++param) {
      if (!function_.params[param].is_constant) continue;
      line("t2c_upload(d, &self->memory[{}], &(const t2c_layout){}, (const char *)weights + {}u);", param,
           c_layout(function_.params[param], scope_, padding_), layout.offsets[param]);
    }
    write_set_up();
    return fmt::format(kLoadDefinitions, fmt::arg("f", name_), fmt::arg("bytes", layout.bytes),
                       fmt::arg("first_line", c_string(layout.first_line)),
                       fmt::arg("first_line_bytes", layout.first_line.size()),
                       fmt::arg("steps", std::exchange(steps_, {})));
  }

  void write_steps(const std::vector<Step>& steps) {
    for (const Step::variant& step : steps) std::visit(*this, step);
  }

  void write_block(const std::vector<Step>& steps) {
    const CScope outer = scope_;
    ++depth_;
    write_steps(steps);
    --depth_;
    scope_ = outer;
  }

  const FunctionPlan& function_;
  std::string name_;
  size_t padding_;
  bool loads_weights_;
  /// The parameters that a call takes, then the symbolic sizes.
  std::vector<Variable> inputs_;
  std::map<std::string, size_t> kernels_;
  std::map<std::string, const Variable*> temporaries_;
  /// The position of each tensor in the state's `memory`. The temporaries of one block have the same.
  std::map<std::string, size_t> slots_;
  size_t slot_count_ = 0;
  CNames names_;
  CScope inputs_scope_;
  /// Also holds the temporaries that have been allocated on the way here.
  CScope scope_;
  std::string steps_;
  size_t depth_ = 1;
};

}  // namespace

HostCode generate_host(const Program& program, const HostOptions& options) {
  if (c_string(options.header_name).size() != options.header_name.size() + 2) {
    throw InputError(fmt::format("C cannot include a file that is named `{}`", options.header_name));
  }
  if (options.main || program.plan.functions.empty()) find_function(program.plan, "");
  CNames names;
  const std::string kernels = join(launched_kernels(program), "", kernel_lines);
  std::string declarations;
  std::string code;
  for (const FunctionPlan& function : program.plan.functions) {
    FunctionWriter writer(function, names.fresh(options.prefix + function.name), options);
    declarations += writer.declarations();
    code += writer.definitions(program.plan.build_options);
    if (options.main) code += writer.main();
  }
  const std::string guard = CNames().fresh("TIR2CL_" + options.prefix + options.header_name);
  return {fmt::format(kHeader, fmt::arg("guard", guard), fmt::arg("declarations", declarations)),
          fmt::format(kSource, fmt::arg("header", options.header_name), fmt::arg("support", c_support_for(code)),
                      fmt::arg("kernels", kernels), fmt::arg("code", code))};
}

}  // namespace tir2cl::codegen
