% Which trains are unsafe? A look at the cars is free, and an inspection of the brakes is not.
:- consult(cars).

test(car(+state, -car)).
test(closed(+car)).
test(load(+car, #(cargo))).
test(brake_wear(+state, -number), [cost(10)]).

constant(cargo, Cargo) :- member(Cargo, [coal, oil, timber]).

example(t1, unsafe). example(t2, safe). example(t3, safe). example(t4, safe). example(t5, safe).
example(t6, safe). example(t7, safe). example(t8, unsafe). example(t9, safe). example(t10, safe).
example(t11, safe). example(t12, safe). example(t13, safe). example(t14, safe). example(t15, safe).
example(t16, safe). example(t17, safe). example(t18, safe). example(t19, safe). example(t20, safe).
example(t21, safe). example(t22, unsafe). example(t23, safe). example(t24, safe). example(t25, safe).
example(t26, safe). example(t27, safe). example(t28, safe). example(t29, safe). example(t30, safe).
example(t31, safe). example(t32, safe). example(t33, safe). example(t34, unsafe). example(t35, safe).
example(t36, safe). example(t37, safe). example(t38, unsafe). example(t39, safe). example(t40, safe).
example(t41, unsafe). example(t42, safe). example(t43, safe). example(t44, safe). example(t45, safe).
example(t46, safe). example(t47, safe). example(t48, safe). example(t49, unsafe). example(t50, safe).
example(t51, safe). example(t52, unsafe). example(t53, safe). example(t54, unsafe). example(t55, safe).
example(t56, safe). example(t57, safe). example(t58, unsafe). example(t59, safe). example(t60, safe).
example(t61, safe). example(t62, safe). example(t63, safe). example(t64, safe). example(t65, safe).
example(t66, safe). example(t67, safe). example(t68, safe). example(t69, safe). example(t70, safe).
example(t71, unsafe). example(t72, safe). example(t73, safe). example(t74, safe). example(t75, safe).
example(t76, safe). example(t77, safe). example(t78, safe). example(t79, safe). example(t80, safe).
example(t81, safe). example(t82, safe). example(t83, unsafe). example(t84, safe). example(t85, unsafe).
example(t86, safe). example(t87, safe). example(t88, safe). example(t89, safe). example(t90, safe).
example(t91, safe). example(t92, safe). example(t93, safe). example(t94, safe). example(t95, unsafe).
example(t96, safe). example(t97, safe). example(t98, safe). example(t99, unsafe). example(t100, safe).
example(t101, safe). example(t102, safe). example(t103, unsafe). example(t104, unsafe). example(t105, safe).
example(t106, safe). example(t107, safe). example(t108, safe). example(t109, safe). example(t110, unsafe).
example(t111, unsafe). example(t112, unsafe). example(t113, safe). example(t114, safe). example(t115, safe).
example(t116, safe). example(t117, safe). example(t118, safe). example(t119, safe). example(t120, safe).
example(t121, unsafe). example(t122, safe). example(t123, safe). example(t124, safe). example(t125, safe).
example(t126, unsafe). example(t127, safe). example(t128, safe). example(t129, safe). example(t130, unsafe).
example(t131, safe). example(t132, safe). example(t133, safe). example(t134, safe). example(t135, safe).
example(t136, safe). example(t137, safe). example(t138, safe). example(t139, safe). example(t140, unsafe).
example(t141, safe). example(t142, unsafe). example(t143, safe). example(t144, safe). example(t145, safe).
example(t146, safe). example(t147, safe). example(t148, safe). example(t149, safe). example(t150, safe).
example(t151, safe). example(t152, safe). example(t153, safe). example(t154, safe). example(t155, safe).
example(t156, safe). example(t157, safe). example(t158, unsafe). example(t159, unsafe). example(t160, safe).
