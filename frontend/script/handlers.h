#pragma once

#include "frontend/script/call.h"

/// What the rows of builtins.cpp run, by the file that defines it.
namespace tir2cl::frontend {

// operations.cpp
Value typed_value(const Call& call);
Value declare_var(const Call& call);
Value type_annotation(const Call& call);
Value type_limit(const Call& call);
Value large_unsigned(const Call& call);
Value binary_operator(const Call& call);
Value unary_operator(const Call& call);
Value ceiling_division(const Call& call);
Value choice(const Call& call);
Value first_argument(const Call& call);
Value cast_value(const Call& call);
Value reinterpret_value(const Call& call);
Value make_ramp(const Call& call);
Value make_broadcast(const Call& call);
Value shuffle(const Call& call);
Value vector_half(const Call& call);
Value vector_combine(const Call& call);
Value active_lane_mask(const Call& call);
Value dot_product(const Call& call);
Value multiply_shift_per_axis(const Call& call);
Value let_expression(const Call& call);
Expr invert(const Value& value, Location location);
Expr take_lane(const Expr& vector, const Expr& lane, Location location);

// externs.cpp
Value call_intrinsic(const Call& call);
Value call_extern(const Call& call);
Value call_atomic(const Call& call);
Value call_by_name(const Call& call);
Expr apply_intrinsic(const ir::Intrinsic& intrinsic, const Values& args, Location location);

// declarations.cpp
Value declare_handle(const Call& call);
Value declare_buffer(const Call& call);
Value allocate_buffer(const Call& call);
Value declare_scalar(const Call& call);
Value allocate_raw(const Call& call);
Value allocate_constant(const Call& call);
Value match_buffer(const Call& call);

// pointers.cpp
Value address_of(const Call& call);
Value access_pointer(const Call& call);
Value buffer_access_pointer(const Call& call);
Value add_byte_offset(const Call& call);
Value view_buffer(const Call& call);
Value permute_buffer(const Call& call);
Value partition_buffer(const Call& call);
Value pointer_to_element(const Call& call);
Value masked_load(const Call& call);
Value masked_store(const Call& call);
Value explicit_load(const Call& call);
Value explicit_store(const Call& call);

// textures.cpp
Value allocate_texture(const Call& call);
Value texture_load(const Call& call);
Value texture_store(const Call& call);

// threads.cpp
Value env_thread(const Call& call);
Value launch_thread(const Call& call);
Value attribute(const Call& call);
Value thread_invariant(const Call& call);
Value storage_sync(const Call& call);
Value all_reduce(const Call& call);

// loops.cpp
Value plain_loop(const Call& call);
Value grid_loop(const Call& call);
Value thread_loop(const Call& call);

// blocks.cpp
Value open_block(const Call& call);
Value block_axis(const Call& call);
Value remap_axes(const Call& call);
Value block_predicate(const Call& call);
Value block_init(const Call& call);

// statements.cpp
Value let_statement(const Call& call);
Value assert_statement(const Call& call);
Value evaluate_statement(const Call& call);
Value jump_statement(const Call& call);

// functions.cpp
Value call_packed(const Call& call);

}  // namespace tir2cl::frontend
