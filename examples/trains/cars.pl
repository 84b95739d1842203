% 160 made-up trains: their cars, and what an inspection of their brakes would find.

car(t1, t1a). car(t2, t2a). car(t2, t2b). car(t3, t3a). car(t4, t4a).
car(t4, t4b). car(t4, t4c). car(t5, t5a). car(t5, t5b). car(t5, t5c).
car(t6, t6a). car(t7, t7a). car(t7, t7b). car(t7, t7c). car(t8, t8a).
car(t8, t8b). car(t9, t9a). car(t9, t9b). car(t10, t10a). car(t10, t10b).
car(t11, t11a). car(t12, t12a). car(t12, t12b). car(t13, t13a). car(t13, t13b).
car(t13, t13c). car(t14, t14a). car(t15, t15a). car(t15, t15b). car(t16, t16a).
car(t16, t16b). car(t16, t16c). car(t17, t17a). car(t17, t17b). car(t17, t17c).
car(t18, t18a). car(t19, t19a). car(t19, t19b). car(t20, t20a). car(t20, t20b).
car(t20, t20c). car(t21, t21a). car(t21, t21b). car(t22, t22a). car(t22, t22b).
car(t22, t22c). car(t23, t23a). car(t23, t23b). car(t24, t24a). car(t24, t24b).
car(t25, t25a). car(t25, t25b). car(t26, t26a). car(t26, t26b). car(t27, t27a).
car(t27, t27b). car(t28, t28a). car(t28, t28b). car(t28, t28c). car(t29, t29a).
car(t29, t29b). car(t29, t29c). car(t30, t30a). car(t30, t30b). car(t31, t31a).
car(t32, t32a). car(t33, t33a). car(t33, t33b). car(t34, t34a). car(t35, t35a).
car(t35, t35b). car(t36, t36a). car(t36, t36b). car(t37, t37a). car(t37, t37b).
car(t37, t37c). car(t38, t38a). car(t38, t38b). car(t38, t38c). car(t39, t39a).
car(t39, t39b). car(t39, t39c). car(t40, t40a). car(t41, t41a). car(t41, t41b).
car(t41, t41c). car(t42, t42a). car(t43, t43a). car(t44, t44a). car(t44, t44b).
car(t45, t45a). car(t45, t45b). car(t46, t46a). car(t47, t47a). car(t48, t48a).
car(t49, t49a). car(t50, t50a). car(t50, t50b). car(t50, t50c). car(t51, t51a).
car(t52, t52a). car(t52, t52b). car(t52, t52c). car(t53, t53a). car(t53, t53b).
car(t54, t54a). car(t54, t54b). car(t54, t54c). car(t55, t55a). car(t56, t56a).
car(t56, t56b). car(t57, t57a). car(t57, t57b). car(t57, t57c). car(t58, t58a).
car(t58, t58b). car(t58, t58c). car(t59, t59a). car(t60, t60a). car(t61, t61a).
car(t62, t62a). car(t62, t62b). car(t63, t63a). car(t63, t63b). car(t63, t63c).
car(t64, t64a). car(t64, t64b). car(t64, t64c). car(t65, t65a). car(t65, t65b).
car(t66, t66a). car(t66, t66b). car(t66, t66c). car(t67, t67a). car(t68, t68a).
car(t68, t68b). car(t68, t68c). car(t69, t69a). car(t69, t69b). car(t69, t69c).
car(t70, t70a). car(t70, t70b). car(t71, t71a). car(t71, t71b). car(t71, t71c).
car(t72, t72a). car(t72, t72b). car(t72, t72c). car(t73, t73a). car(t74, t74a).
car(t74, t74b). car(t74, t74c). car(t75, t75a). car(t76, t76a). car(t77, t77a).
car(t77, t77b). car(t78, t78a). car(t79, t79a). car(t80, t80a). car(t80, t80b).
car(t81, t81a). car(t81, t81b). car(t82, t82a). car(t82, t82b). car(t82, t82c).
car(t83, t83a). car(t83, t83b). car(t83, t83c). car(t84, t84a). car(t84, t84b).
car(t85, t85a). car(t85, t85b). car(t85, t85c). car(t86, t86a). car(t86, t86b).
car(t86, t86c). car(t87, t87a). car(t87, t87b). car(t87, t87c). car(t88, t88a).
car(t88, t88b). car(t89, t89a). car(t89, t89b). car(t89, t89c). car(t90, t90a).
car(t90, t90b). car(t91, t91a). car(t92, t92a). car(t92, t92b). car(t92, t92c).
car(t93, t93a). car(t93, t93b). car(t93, t93c). car(t94, t94a). car(t94, t94b).
car(t95, t95a). car(t95, t95b). car(t96, t96a). car(t96, t96b). car(t97, t97a).
car(t97, t97b). car(t97, t97c). car(t98, t98a). car(t98, t98b). car(t98, t98c).
car(t99, t99a). car(t99, t99b). car(t100, t100a). car(t101, t101a). car(t101, t101b).
car(t102, t102a). car(t102, t102b). car(t102, t102c). car(t103, t103a). car(t104, t104a).
car(t104, t104b). car(t105, t105a). car(t106, t106a). car(t107, t107a). car(t107, t107b).
car(t107, t107c). car(t108, t108a). car(t108, t108b). car(t108, t108c). car(t109, t109a).
car(t110, t110a). car(t110, t110b). car(t111, t111a). car(t111, t111b). car(t112, t112a).
car(t112, t112b). car(t113, t113a). car(t114, t114a). car(t114, t114b). car(t115, t115a).
car(t116, t116a). car(t116, t116b). car(t117, t117a). car(t117, t117b). car(t118, t118a).
car(t119, t119a). car(t119, t119b). car(t119, t119c). car(t120, t120a). car(t121, t121a).
car(t121, t121b). car(t121, t121c). car(t122, t122a). car(t122, t122b). car(t123, t123a).
car(t123, t123b). car(t124, t124a). car(t124, t124b). car(t125, t125a). car(t125, t125b).
car(t126, t126a). car(t126, t126b). car(t127, t127a). car(t127, t127b). car(t127, t127c).
car(t128, t128a). car(t129, t129a). car(t130, t130a). car(t131, t131a). car(t132, t132a).
car(t132, t132b). car(t133, t133a). car(t133, t133b). car(t133, t133c). car(t134, t134a).
car(t135, t135a). car(t135, t135b). car(t135, t135c). car(t136, t136a). car(t137, t137a).
car(t137, t137b). car(t138, t138a). car(t138, t138b). car(t139, t139a). car(t139, t139b).
car(t140, t140a). car(t140, t140b). car(t140, t140c). car(t141, t141a). car(t142, t142a).
car(t142, t142b). car(t142, t142c). car(t143, t143a). car(t144, t144a). car(t144, t144b).
car(t144, t144c). car(t145, t145a). car(t146, t146a). car(t146, t146b). car(t147, t147a).
car(t148, t148a). car(t148, t148b). car(t148, t148c). car(t149, t149a). car(t149, t149b).
car(t150, t150a). car(t151, t151a). car(t152, t152a). car(t152, t152b). car(t152, t152c).
car(t153, t153a). car(t153, t153b). car(t154, t154a). car(t155, t155a). car(t155, t155b).
car(t155, t155c). car(t156, t156a). car(t157, t157a). car(t157, t157b). car(t158, t158a).
car(t158, t158b). car(t159, t159a). car(t159, t159b). car(t160, t160a).

closed(t1a). closed(t4a). closed(t4c). closed(t5a). closed(t5c).
closed(t7c). closed(t8a). closed(t8b). closed(t9b). closed(t13a).
closed(t13b). closed(t13c). closed(t14a). closed(t16c). closed(t19b).
closed(t20c). closed(t22a). closed(t22c). closed(t24a). closed(t26a).
closed(t27a). closed(t28a). closed(t28b). closed(t29a). closed(t29c).
closed(t32a). closed(t34a). closed(t35b). closed(t36a). closed(t36b).
closed(t37a). closed(t38c). closed(t39a). closed(t41a). closed(t41b).
closed(t42a). closed(t44b). closed(t45b). closed(t47a). closed(t49a).
closed(t50a). closed(t50b). closed(t52a). closed(t52b). closed(t53a).
closed(t54a). closed(t54b). closed(t55a). closed(t56b). closed(t58a).
closed(t58b). closed(t58c). closed(t60a). closed(t64a). closed(t64b).
closed(t66b). closed(t67a). closed(t68b). closed(t68c). closed(t70a).
closed(t71a). closed(t71b). closed(t71c). closed(t72a). closed(t72b).
closed(t73a). closed(t74c). closed(t75a). closed(t77a). closed(t77b).
closed(t78a). closed(t79a). closed(t80a). closed(t80b). closed(t81a).
closed(t81b). closed(t83b). closed(t85b). closed(t85c). closed(t86c).
closed(t87a). closed(t87c). closed(t88a). closed(t88b). closed(t89c).
closed(t90b). closed(t92a). closed(t93a). closed(t95a). closed(t96a).
closed(t97a). closed(t97c). closed(t98b). closed(t99b). closed(t100a).
closed(t101a). closed(t103a). closed(t104a). closed(t104b). closed(t105a).
closed(t107a). closed(t107b). closed(t107c). closed(t108a). closed(t108b).
closed(t109a). closed(t110b). closed(t111b). closed(t112a). closed(t112b).
closed(t114a). closed(t114b). closed(t115a). closed(t117a). closed(t119b).
closed(t121a). closed(t121b). closed(t121c). closed(t122b). closed(t123a).
closed(t123b). closed(t124b). closed(t126b). closed(t127c). closed(t130a).
closed(t131a). closed(t132b). closed(t133a). closed(t134a). closed(t135c).
closed(t137a). closed(t137b). closed(t138b). closed(t140a). closed(t140c).
closed(t142a). closed(t142b). closed(t142c). closed(t143a). closed(t146a).
closed(t146b). closed(t147a). closed(t148b). closed(t148c). closed(t149a).
closed(t150a). closed(t151a). closed(t152a). closed(t153a). closed(t153b).
closed(t154a). closed(t155a). closed(t155b). closed(t156a). closed(t157b).
closed(t158a). closed(t159a). closed(t159b). closed(t160a).

load(t1a, oil). load(t2a, timber). load(t2b, coal). load(t3a, timber). load(t4a, timber).
load(t4b, timber). load(t4c, oil). load(t5a, timber). load(t5b, coal). load(t5c, coal).
load(t6a, oil). load(t7a, timber). load(t7b, timber). load(t7c, timber). load(t8a, oil).
load(t8b, oil). load(t9a, oil). load(t9b, timber). load(t10a, timber). load(t10b, oil).
load(t11a, oil). load(t12a, coal). load(t12b, oil). load(t13a, coal). load(t13b, timber).
load(t13c, coal). load(t14a, timber). load(t15a, coal). load(t15b, coal). load(t16a, oil).
load(t16b, coal). load(t16c, coal). load(t17a, oil). load(t17b, oil). load(t17c, oil).
load(t18a, oil). load(t19a, timber). load(t19b, timber). load(t20a, coal). load(t20b, oil).
load(t20c, oil). load(t21a, oil). load(t21b, coal). load(t22a, timber). load(t22b, oil).
load(t22c, oil). load(t23a, oil). load(t23b, oil). load(t24a, coal). load(t24b, coal).
load(t25a, oil). load(t25b, oil). load(t26a, oil). load(t26b, oil). load(t27a, coal).
load(t27b, oil). load(t28a, oil). load(t28b, oil). load(t28c, coal). load(t29a, oil).
load(t29b, oil). load(t29c, oil). load(t30a, oil). load(t30b, timber). load(t31a, coal).
load(t32a, oil). load(t33a, coal). load(t33b, oil). load(t34a, oil). load(t35a, oil).
load(t35b, timber). load(t36a, coal). load(t36b, timber). load(t37a, timber). load(t37b, oil).
load(t37c, oil). load(t38a, coal). load(t38b, coal). load(t38c, oil). load(t39a, timber).
load(t39b, oil). load(t39c, oil). load(t40a, timber). load(t41a, oil). load(t41b, timber).
load(t41c, coal). load(t42a, coal). load(t43a, oil). load(t44a, timber). load(t44b, oil).
load(t45a, timber). load(t45b, oil). load(t46a, coal). load(t47a, coal). load(t48a, timber).
load(t49a, oil). load(t50a, oil). load(t50b, oil). load(t50c, timber). load(t51a, timber).
load(t52a, oil). load(t52b, timber). load(t52c, coal). load(t53a, timber). load(t53b, oil).
load(t54a, coal). load(t54b, oil). load(t54c, coal). load(t55a, coal). load(t56a, oil).
load(t56b, coal). load(t57a, timber). load(t57b, oil). load(t57c, coal). load(t58a, oil).
load(t58b, timber). load(t58c, coal). load(t59a, timber). load(t60a, coal). load(t61a, oil).
load(t62a, coal). load(t62b, oil). load(t63a, coal). load(t63b, oil). load(t63c, oil).
load(t64a, timber). load(t64b, timber). load(t64c, timber). load(t65a, timber). load(t65b, oil).
load(t66a, timber). load(t66b, timber). load(t66c, oil). load(t67a, timber). load(t68a, oil).
load(t68b, oil). load(t68c, oil). load(t69a, oil). load(t69b, timber). load(t69c, oil).
load(t70a, timber). load(t70b, oil). load(t71a, oil). load(t71b, oil). load(t71c, timber).
load(t72a, coal). load(t72b, coal). load(t72c, timber). load(t73a, oil). load(t74a, coal).
load(t74b, oil). load(t74c, oil). load(t75a, coal). load(t76a, oil). load(t77a, coal).
load(t77b, oil). load(t78a, oil). load(t79a, timber). load(t80a, timber). load(t80b, oil).
load(t81a, timber). load(t81b, oil). load(t82a, oil). load(t82b, oil). load(t82c, oil).
load(t83a, oil). load(t83b, oil). load(t83c, coal). load(t84a, coal). load(t84b, oil).
load(t85a, oil). load(t85b, timber). load(t85c, oil). load(t86a, timber). load(t86b, oil).
load(t86c, oil). load(t87a, oil). load(t87b, timber). load(t87c, oil). load(t88a, oil).
load(t88b, oil). load(t89a, oil). load(t89b, timber). load(t89c, coal). load(t90a, coal).
load(t90b, coal). load(t91a, coal). load(t92a, timber). load(t92b, timber). load(t92c, oil).
load(t93a, timber). load(t93b, oil). load(t93c, oil). load(t94a, coal). load(t94b, timber).
load(t95a, oil). load(t95b, oil). load(t96a, oil). load(t96b, coal). load(t97a, oil).
load(t97b, timber). load(t97c, oil). load(t98a, timber). load(t98b, oil). load(t98c, oil).
load(t99a, coal). load(t99b, oil). load(t100a, coal). load(t101a, oil). load(t101b, oil).
load(t102a, coal). load(t102b, oil). load(t102c, oil). load(t103a, oil). load(t104a, coal).
load(t104b, oil). load(t105a, timber). load(t106a, timber). load(t107a, coal). load(t107b, timber).
load(t107c, timber). load(t108a, oil). load(t108b, oil). load(t108c, oil). load(t109a, oil).
load(t110a, oil). load(t110b, oil). load(t111a, coal). load(t111b, oil). load(t112a, coal).
load(t112b, oil). load(t113a, coal). load(t114a, timber). load(t114b, oil). load(t115a, oil).
load(t116a, oil). load(t116b, coal). load(t117a, timber). load(t117b, oil). load(t118a, coal).
load(t119a, oil). load(t119b, timber). load(t119c, coal). load(t120a, coal). load(t121a, coal).
load(t121b, oil). load(t121c, timber). load(t122a, coal). load(t122b, timber). load(t123a, timber).
load(t123b, timber). load(t124a, timber). load(t124b, timber). load(t125a, oil). load(t125b, timber).
load(t126a, timber). load(t126b, oil). load(t127a, timber). load(t127b, coal). load(t127c, coal).
load(t128a, coal). load(t129a, coal). load(t130a, oil). load(t131a, timber). load(t132a, coal).
load(t132b, oil). load(t133a, oil). load(t133b, oil). load(t133c, coal). load(t134a, oil).
load(t135a, oil). load(t135b, oil). load(t135c, coal). load(t136a, coal). load(t137a, timber).
load(t137b, coal). load(t138a, oil). load(t138b, timber). load(t139a, timber). load(t139b, oil).
load(t140a, oil). load(t140b, coal). load(t140c, oil). load(t141a, oil). load(t142a, oil).
load(t142b, coal). load(t142c, timber). load(t143a, oil). load(t144a, oil). load(t144b, timber).
load(t144c, timber). load(t145a, timber). load(t146a, coal). load(t146b, coal). load(t147a, oil).
load(t148a, timber). load(t148b, oil). load(t148c, timber). load(t149a, oil). load(t149b, oil).
load(t150a, timber). load(t151a, timber). load(t152a, timber). load(t152b, oil). load(t152c, timber).
load(t153a, oil). load(t153b, oil). load(t154a, oil). load(t155a, coal). load(t155b, oil).
load(t155c, oil). load(t156a, timber). load(t157a, coal). load(t157b, oil). load(t158a, oil).
load(t158b, coal). load(t159a, timber). load(t159b, oil). load(t160a, coal).

brake_wear(t1, 90). brake_wear(t2, 78). brake_wear(t3, 34). brake_wear(t4, 30). brake_wear(t5, 39).
brake_wear(t6, 61). brake_wear(t7, 18). brake_wear(t8, 87). brake_wear(t9, 74). brake_wear(t10, 88).
brake_wear(t11, 90). brake_wear(t12, 82). brake_wear(t13, 53). brake_wear(t14, 99). brake_wear(t15, 49).
brake_wear(t16, 14). brake_wear(t17, 89). brake_wear(t18, 41). brake_wear(t19, 83). brake_wear(t20, 39).
brake_wear(t21, 54). brake_wear(t22, 60). brake_wear(t23, 95). brake_wear(t24, 48). brake_wear(t25, 23).
brake_wear(t26, 39). brake_wear(t27, 40). brake_wear(t28, 14). brake_wear(t29, 11). brake_wear(t30, 35).
brake_wear(t31, 68). brake_wear(t32, 36). brake_wear(t33, 76). brake_wear(t34, 60). brake_wear(t35, 5).
brake_wear(t36, 72). brake_wear(t37, 9). brake_wear(t38, 56). brake_wear(t39, 85). brake_wear(t40, 7).
brake_wear(t41, 46). brake_wear(t42, 22). brake_wear(t43, 1). brake_wear(t44, 32). brake_wear(t45, 1).
brake_wear(t46, 16). brake_wear(t47, 92). brake_wear(t48, 41). brake_wear(t49, 50). brake_wear(t50, 16).
brake_wear(t51, 11). brake_wear(t52, 80). brake_wear(t53, 54). brake_wear(t54, 55). brake_wear(t55, 42).
brake_wear(t56, 94). brake_wear(t57, 76). brake_wear(t58, 73). brake_wear(t59, 23). brake_wear(t60, 4).
brake_wear(t61, 75). brake_wear(t62, 14). brake_wear(t63, 24). brake_wear(t64, 11). brake_wear(t65, 54).
brake_wear(t66, 21). brake_wear(t67, 90). brake_wear(t68, 30). brake_wear(t69, 28). brake_wear(t70, 23).
brake_wear(t71, 90). brake_wear(t72, 94). brake_wear(t73, 31). brake_wear(t74, 34). brake_wear(t75, 33).
brake_wear(t76, 24). brake_wear(t77, 38). brake_wear(t78, 1). brake_wear(t79, 49). brake_wear(t80, 16).
brake_wear(t81, 13). brake_wear(t82, 85). brake_wear(t83, 86). brake_wear(t84, 83). brake_wear(t85, 43).
brake_wear(t86, 23). brake_wear(t87, 35). brake_wear(t88, 32). brake_wear(t89, 46). brake_wear(t90, 88).
brake_wear(t91, 24). brake_wear(t92, 76). brake_wear(t93, 33). brake_wear(t94, 53). brake_wear(t95, 86).
brake_wear(t96, 14). brake_wear(t97, 5). brake_wear(t98, 18). brake_wear(t99, 65). brake_wear(t100, 44).
brake_wear(t101, 11). brake_wear(t102, 9). brake_wear(t103, 63). brake_wear(t104, 91). brake_wear(t105, 90).
brake_wear(t106, 27). brake_wear(t107, 5). brake_wear(t108, 1). brake_wear(t109, 19). brake_wear(t110, 75).
brake_wear(t111, 57). brake_wear(t112, 53). brake_wear(t113, 31). brake_wear(t114, 31). brake_wear(t115, 22).
brake_wear(t116, 94). brake_wear(t117, 63). brake_wear(t118, 44). brake_wear(t119, 14). brake_wear(t120, 22).
brake_wear(t121, 44). brake_wear(t122, 12). brake_wear(t123, 71). brake_wear(t124, 71). brake_wear(t125, 30).
brake_wear(t126, 65). brake_wear(t127, 60). brake_wear(t128, 41). brake_wear(t129, 79). brake_wear(t130, 48).
brake_wear(t131, 14). brake_wear(t132, 31). brake_wear(t133, 15). brake_wear(t134, 29). brake_wear(t135, 6).
brake_wear(t136, 26). brake_wear(t137, 83). brake_wear(t138, 15). brake_wear(t139, 15). brake_wear(t140, 63).
brake_wear(t141, 55). brake_wear(t142, 57). brake_wear(t143, 22). brake_wear(t144, 48). brake_wear(t145, 62).
brake_wear(t146, 24). brake_wear(t147, 38). brake_wear(t148, 5). brake_wear(t149, 19). brake_wear(t150, 57).
brake_wear(t151, 98). brake_wear(t152, 40). brake_wear(t153, 37). brake_wear(t154, 39). brake_wear(t155, 7).
brake_wear(t156, 46). brake_wear(t157, 2). brake_wear(t158, 58). brake_wear(t159, 44). brake_wear(t160, 81).
