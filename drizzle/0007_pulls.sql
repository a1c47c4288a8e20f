CREATE TABLE `pulls` (
	`project_id` text NOT NULL,
	`worktree` text NOT NULL,
	`branch` text NOT NULL,
	`user_id` text NOT NULL,
	`run` text NOT NULL,
	FOREIGN KEY (`project_id`) REFERENCES `projects`(`id`) ON UPDATE no action ON DELETE cascade,
	FOREIGN KEY (`user_id`) REFERENCES `users`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `pulls_own` ON `pulls` (`project_id`,`worktree`);