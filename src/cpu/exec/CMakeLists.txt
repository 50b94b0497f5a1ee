warpsan_library(exec
  SOURCES access.c builtin.c decode.c emit.c fault.c format.c fragment.c grid.c heap.c kernel.c
          lanes.c layout.c minifloat.c observer.c op_async.c op_atomic.c op_barrier.c op_bits.c op_call.c
          op_compare.c op_convert.c op_float.c op_integer.c op_matrix.c op_memory.c op_mma.c
          op_move.c op_texture.c op_video.c op_warp.c operand.c pages.c paths.c pool.c program.c
          real.c slots.c special.c texture.c warp.c
  USES ptx base
  LINKS Threads::Threads m ${CMAKE_DL_LIBS})

# A fused multiply-add rounds differently, so the compiler must not make any of its own. The other
# flags let it vectorise the loops over lanes, and change no result.
set(arithmetic -ffp-contract=off -fno-math-errno -fno-trapping-math)
target_compile_options(ws_exec PRIVATE ${arithmetic} -O3)
target_compile_options(ws_exec_san PRIVATE ${arithmetic})
