ALTER TABLE `terminals` ADD `request` text;--> statement-breakpoint
ALTER TABLE `terminals` ADD `session` text;--> statement-breakpoint
ALTER TABLE `terminals` ADD `resumed_from` text;--> statement-breakpoint
ALTER TABLE `terminals` ADD `offered` integer DEFAULT false NOT NULL;--> statement-breakpoint
CREATE INDEX `terminals_offered` ON `terminals` (`offered`);--> statement-breakpoint
CREATE UNIQUE INDEX `terminals_resumed` ON `terminals` (`resumed_from`);--> statement-breakpoint
UPDATE `terminals` SET `offered` = true WHERE `state` = 'interrupted';
