# Makes simulated_workspace.RData: made-up trials, and what an analysis leaves beside them.
trials <- data.frame(subject = rep(c("a", "b"), each = 12), rotation = 0)
trials$hand_angle <- (1:24 %% 7 - 3) / 2
trials$position <- matrix(1:48, 24)
trials$scaled <- scale(trials$hand_angle)
trials$samples <- I(as.list(1:24))
formula <- hand_angle ~ subject
linear <- lm(formula, trials)
logistic <- glm(I(hand_angle > 0) ~ subject, binomial, trials)
means <- aggregate(formula, trials, mean)
sem <- function(x) sd(x) / sqrt(length(x))
colours <- c("red", "blue")
save.image("simulated_workspace.RData", compress = "xz")
