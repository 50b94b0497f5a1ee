/* One % or two. */
asm volatile("mov.u32 %0, %laneid; // '\"" "mov.u32 %1, %%tid.x;" : "=r"(lane), "=r"(x));
