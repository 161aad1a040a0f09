// The table of `T.*` spellings, for all releases of TVM. Types and the functions of ir/intrinsic.cpp are found by
// name, and go through the rows of `int32` and `exp`. A name that starts with a dot is a method.

#include <fmt/core.h>

#include "frontend/script/handlers.h"

namespace tir2cl::frontend {
namespace {

Value ignore(const Call& /*call*/) { return {}; }

enum Refusal : uint8_t { kUnflattened, kPacked, kWarp, kOtherTarget, kTile };

Value refuse(const Call& call) {
  static constexpr std::pair<const char*, const char*> kReasons[] = {
      {"comes from before storage flattening",
       "dump later: from `tvm.lower`, or from phase 1, 2 or 3 of `tir.add_lower_pass`"},
      {"belongs to a packed host function, which has lost its parameters' shapes",
       "dump before `MakePackedAPI`: from `tvm.lower`, or straight after `SplitHostDevice`"},
      {"needs sub-groups, which portable OpenCL lacks",
       "dump before `LowerThreadAllreduce`, or lower for an `opencl` target"},
      {"has no meaning in OpenCL", "schedule and lower the function for an `opencl` target"},
      {"belongs to the tile dialect, which tir2cl does not read", "dump after `LowerTIRx`"}};
  const auto& [reason, help] = kReasons[call.variant];
  call.fail(fmt::format("`{}` {}", call.node[0].source, reason), help);
}

constexpr Builtin binary(std::string_view names, Op op) {
  return {names, "a b", binary_operator, Builtin::Anywhere, static_cast<int>(op)};
}

constexpr Builtin expression(std::string_view names, std::string_view parameters, Value (*evaluate)(const Call&),
                             auto variant) {
  return {names, parameters, evaluate, Builtin::Anywhere, static_cast<int>(variant)};
}

constexpr Builtin statement(std::string_view names, std::string_view parameters, Value (*evaluate)(const Call&),
                            int variant = 0) {
  return {names, parameters, evaluate, Builtin::Statement, variant};
}

constexpr Builtin loop(std::string_view names, ir::For::Kind kind) {
  return {names, "start stop? step? annotations? unroll?", plain_loop, Builtin::Loop, kind};
}

#define TIR2CL_BUFFER_KEYWORDS                                                                      \
  "data? strides? elem_offset? scope? align? offset_factor? buffer_type? axis_separators? layout? " \
  "allocated_addr? annotations? byte_offset? data_alignment?"

constexpr Builtin kBuiltins[] = {
    // Numbers.
    {"int32", "expr? is_size_var?", typed_value},
    {"var", "dtype name?", declare_var},
    {"min_value max_value infinity", "dtype", type_limit},
    {"large_uint_imm", "low high", large_unsigned},
    {"Cast", "dtype value", cast_value},
    {"cast const", "value dtype", cast_value},
    {"IntImm FloatImm", "dtype value", cast_value},
    {"type_annotation", "dtype", type_annotation},
    {".astype", "dtype", cast_value},
    {"reinterpret", "*", reinterpret_value},

    // Operators.
    binary("Add", Op::Add),
    binary("Sub", Op::Sub),
    binary("Mul", Op::Mul),
    binary("Div div truncdiv", Op::Div),
    binary("Mod truncmod", Op::Mod),
    binary("FloorDiv floordiv indexdiv", Op::FloorDiv),
    binary("FloorMod floormod indexmod", Op::FloorMod),
    binary("Min min", Op::Min),
    binary("Max max", Op::Max),
    binary("shift_left LShift", Op::ShiftLeft),
    binary("shift_right RShift", Op::ShiftRight),
    binary("bitwise_and BitwiseAnd", Op::BitAnd),
    binary("bitwise_or BitwiseOr", Op::BitOr),
    binary("bitwise_xor BitwiseXor", Op::BitXor),
    binary("EQ", Op::Equal),
    binary("NE", Op::NotEqual),
    binary("LT", Op::Less),
    binary("LE", Op::LessEqual),
    binary("GT", Op::Greater),
    binary("GE", Op::GreaterEqual),
    binary("And", Op::And),
    binary("Or", Op::Or),
    expression("Not", "a", unary_operator, Op::Not),
    expression("bitwise_not BitwiseNot", "a", unary_operator, Op::BitNot),
    {"ceildiv", "a b", ceiling_division},
    expression("Select", "condition true_value false_value", choice, Op::Select),
    expression("if_then_else", "condition true_value false_value", choice, Op::IfThenElse),
    {"likely ignore_loop_partition meta_var", "value", first_argument},
    {"Let let", "* where?", let_expression},

    // Vectors.
    {"Ramp ramp", "base stride lanes", make_ramp},
    {"Broadcast broadcast", "value lanes", make_broadcast},
    {"Shuffle shuffle", "vectors indices", shuffle},
    {"vectorlow vectorhigh", "*", vector_half},
    {"vectorcombine", "*", vector_combine},
    {"get_active_lane_mask", "dtype base limit", active_lane_mask},
    {"dp4a", "*", dot_product},

    // Functions.
    {"exp power ctpop", "*", call_intrinsic},
    {"q_multiply_shift_per_axis", "x y ls rs q is_lshift_required is_rshift_required", multiply_shift_per_axis},
    {"call_extern call_pure_extern", "*", call_extern},
    {"atomic_add", "*", call_atomic},
    {"Call", "op args attrs? ty_args? ret_ty?", call_by_name},
    {"call_intrin", "dtype op *", call_by_name},
    {"call_packed tvm_call_packed call_ffi_kernel", "function * launch_params? ret_ty?", call_packed},

    // Memory.
    {"handle Ptr buffer_var", "dtype? storage_scope?", declare_handle},
    {"Buffer Tensor buffer_decl", "shape dtype? " TIR2CL_BUFFER_KEYWORDS, declare_buffer},
    statement("decl_buffer alloc_buffer sblock_alloc_buffer alloc_local alloc_shared",
              "shape dtype? " TIR2CL_BUFFER_KEYWORDS, allocate_buffer),
    statement("match_buffer", "param shape? dtype? " TIR2CL_BUFFER_KEYWORDS, match_buffer),
    statement("local_scalar shared_scalar alloc_scalar decl_scalar", "dtype? scope? data? elem_offset? byte_offset?",
              declare_scalar),
    statement("allocate", "extents dtype scope? condition? annotations?", allocate_raw),
    statement("allocate_const", "data dtype extents annotations?", allocate_constant),
    {"address_of", "element", address_of},
    {".ptr_to", "indices", pointer_to_element},
    {"tvm_access_ptr", "ptype data offset extent rw_mask", access_pointer},
    {".access_ptr", "access_mask ptr_type? content_lanes? offset? extent?", buffer_access_pointer},
    {"handle_add_byte_offset ptr_byte_offset", "data byte_offset dtype?", add_byte_offset},
    {".view .local", "* layout?", view_buffer},
    {".permute", "*", permute_buffer},
    {".partition", "num_tiles", partition_buffer},
    {".vload", "index dtype? predicate?", explicit_load},
    {".vstore", "index value predicate?", explicit_store},
    {"masked_load", "dtype buffer *", masked_load},
    {"masked_store", "buffer value *", masked_store},
    {"load", "dtype buffer index predicate?", explicit_load},
    {"store", "buffer index value predicate?", explicit_store},

    // Textures. The `channel` keyword is ours.
    {"nd_mem_alloc_with_scope", "scope ndim shape channel_size?", allocate_texture},
    {"texture2d_load", "texture x y * channel?", texture_load},
    {"texture2d_store", "texture x y * channel?", texture_store},

    // Threads.
    statement("env_thread", "thread_tag dtype?", env_thread),
    statement("launch_thread", "thread extent", launch_thread),
    statement("attr", "node attr_key? value?", attribute),
    {"tvm_thread_invariant", "value", thread_invariant},
    {"tvm_storage_sync", "storage_scope *", storage_sync},
    {"tvm_thread_allreduce", "count *", all_reduce},

    // Loops.
    loop("range serial parallel", ir::For::Serial),
    loop("unroll", ir::For::Unrolled),
    loop("vectorized", ir::For::Vectorized),
    {"grid", "*", grid_loop, Builtin::Loop},
    {"thread_binding", "start stop? thread? annotations?", thread_loop, Builtin::Loop},

    // Blocks.
    statement("block sblock", "name? no_realize? exec_scope?", open_block),
    statement("axis.spatial axis.S axis.scan axis.opaque", "dom? binding dtype?", block_axis),
    statement("axis.reduce axis.R", "dom? binding dtype?", block_axis, 1),
    statement("axis.remap", "kinds bindings dtype?", remap_axes),
    statement("where", "predicate", block_predicate),
    statement("init", "", block_init),

    // Other statements.
    statement("LetStmt Bind bind", "value type_annotation? var?", let_statement),
    statement("Assert", "condition message? error_kind?", assert_statement),
    statement("evaluate", "value", evaluate_statement),
    statement("ret thread_return", "value?", jump_statement, ir::Jump::Return),
    statement("break_loop", "", jump_statement, ir::Jump::Break),
    statement("continue_loop", "", jump_statement, ir::Jump::Continue),

    // These change nothing that a program computes. Function attributes are read in unit.cpp.
    statement(
        "func_attr func_name func_ret reads writes block_attr sblock_attr preflattened_buffer assume prefetch hint",
        "* **", ignore),

    expression("device_entry cta_id warp_id lane_id thread_id cluster_id warpgroup_id scope_id", "* **", refuse, kTile),
    expression("realize", "* condition?", refuse, kUnflattened),
    expression("tvm_struct_get tvm_struct_set tvm_stack_alloca tvm_stack_make_array call_packed_lowered "
               "tvm_call_packed_lowered call_cpacked call_cpacked_lowered isnullptr tvm_throw_last_error "
               "TVMBackendAllocWorkspace TVMBackendFreeWorkspace",
               "*", refuse, kPacked),
    expression("tvm_warp_shuffle tvm_warp_shuffle_up tvm_warp_shuffle_down tvm_warp_shuffle_xor tvm_warp_activemask",
               "*", refuse, kWarp),
    expression(
        "call_llvm_intrin call_llvm_pure_intrin call_spirv_pure_glsl450 vscale tvm_load_matrix_sync tvm_mma_sync "
        "tvm_bmma_sync tvm_fill_fragment tvm_store_matrix_sync ptx_mma ptx_ldmatrix ptx_cp_async",
        "*", refuse, kOtherTarget),
};

#undef TIR2CL_BUFFER_KEYWORDS

}  // namespace

std::span<const Builtin> builtins() { return kBuiltins; }

}  // namespace tir2cl::frontend
